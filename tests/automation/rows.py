"""Gives every list of the API at least two rows."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from core import encryption, tokens
from inventory import cable_plan, intents
from inventory.models import Replacement
from lossless.intent import Attachment
from portal.api.urls import api as router
from provisioning import changes
from tests import estate as estates

LISTS = {prefix: views for prefix, views, _ in router.registry if hasattr(views, "list")}


def fill_every_list(estate, admin):
    cable_plan.plan(
        admin, estate.fabric, [cable_plan.Cable(each.a, each.b) for each in estate.fabric.links.all()]
    )
    tokens.create(admin)
    intent = intents.current(estate.fabric)
    ends = [{"host": "h1", "target": "h2"}, {"host": "h2", "target": "h1"}]
    attachments = [Attachment(**each, protocol="iser", networks=["Storage"]) for each in ends]
    drifting = intent.profiles[0].replace(mtu=9100, watchdog=True)
    intents.revise(admin, estate.fabric, intent.having(attachments=attachments, profiles=[drifting]))
    for fabric in (estate.fabric, estates.build("Second").fabric):
        changes.propose(admin, fabric)
    for name in ("sw-b", "h2"):
        Replacement.objects.create(
            device=(device := estate.devices[name]),
            old_read_at=timezone.now(),
            old_text=device.current.text,
            old_cables=[],
        )
    for views in LISTS.values():
        if getattr(views, "queryset", None) is not None:
            model = views.queryset.model
            for number in range(model.objects.count(), 2):
                _add_plain_row(model, number)


def _add_plain_row(model, number):
    needed = [each for each in model._meta.concrete_fields if not (each.has_default() or each.auto_created)]
    model.objects.bulk_create([model(**{each.name: _plain(each, number) for each in needed})])


def _plain(field, number):
    if field.related_model is field.model:
        return None
    if field.is_relation:
        others = field.related_model.objects.order_by("pk")
        if others.count() <= number:
            _add_plain_row(field.related_model, number)
        return others[number]
    if field.choices:
        return next(iter(field.choices))[0]
    if isinstance(field, models.DateTimeField):
        return timezone.now() + timedelta(hours=1)
    if isinstance(field, models.JSONField):
        return None if field.null else {}
    if field.name == "secrets":
        return encryption.encrypt("{}")
    if field.blank and field.empty_strings_allowed:
        return ""
    return f"row{number}" if isinstance(field, models.CharField | models.TextField) else number + 1
