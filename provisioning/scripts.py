"""One device's part of a plan as a file, for somebody to enter by hand."""

from django.http import HttpResponse
from django.utils.text import slugify

from core import downloads
from lossless.steps import undo_order
from provisioning.models import Target


def download(target: Target, *, undo: bool = False) -> HttpResponse:
    """Nothing but commands, since platforms do not agree on what a comment looks like."""
    steps = [step.plan for step in target.steps.all()]
    if undo:
        steps = [step.inverse() for step in undo_order(steps) if step.can_undo]
    lines = [line for step in steps for line in step.indented_script()]
    name = f"change-{target.change_id}-{slugify(target.name)}{'-undo' if undo else ''}.txt"
    return downloads.text_file("".join(f"{line}\n" for line in lines), name)
