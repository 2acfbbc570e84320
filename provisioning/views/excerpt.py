"""The part of a plan that one page shows, since a change may cover a thousand devices."""

from typing import Any

from django.core.paginator import Paginator
from django.http import QueryDict

from provisioning.models import Change, Step
from provisioning.preview import Preview

DEVICES_A_PAGE = 16
STEPS_A_PAGE = 100
MOST_UNFOLDED = 30


def excerpt_of(change: Change, preview: Preview, query: QueryDict) -> dict[str, Any]:
    """It takes `on`, part of a device's name, and the page numbers `devices` and `steps`.

    Unless asked otherwise it opens where a step has failed or waits.
    """
    sought = query.get("on", "").strip()
    targets = [each for each in change.shown_targets if sought.casefold() in each.name.casefold()]
    chosen = {each.pk for each in targets}
    steps = [step for step in change.shown_steps if step.target_id in chosen]
    stuck = [place for place, step in enumerate(steps) if _is_stuck(step)]
    troubled = {steps[place].target_id for place in stuck}
    targets.sort(key=lambda each: each.pk not in troubled)
    first_page = stuck[0] // STEPS_A_PAGE + 1 if stuck else 1
    page = Paginator(steps, STEPS_A_PAGE).get_page(query.get("steps", first_page))
    return {
        "sought": sought,
        "searchable": len(change.shown_targets) > DEVICES_A_PAGE,
        "devices": Paginator(targets, DEVICES_A_PAGE).get_page(query.get("devices")),
        "steps": page,
        "few_steps": len(steps) <= MOST_UNFOLDED,
        "stuck": next((step for step in page if _is_stuck(step)), None),
        "waves": [
            (number, wave, shown)
            for number, wave in enumerate(preview.waves, 1)
            if (shown := [step for step in page if step.wave == number])
        ],
    }


def _is_stuck(step: Step) -> bool:
    return bool(step.error) or step.status in (Step.Status.WAITING, Step.Status.INTERRUPTED)
