"""Actions that edit one profile or network. Each makes a revision and touches no device."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from core import audit
from core.access import Actor, Right
from core.errors import Conflict, field_errors
from inventory import cabling, fabrics, intents
from inventory.models import Network, Profile
from lossless import intent as domain
from lossless import profile as design
from lossless.presets import PRESETS
from lossless.values import PortRef


def save_profile(actor: Actor, row: Profile, values: Mapping[str, Any]) -> Profile:
    """`values` are the profile's fields. Those left out come from `preset`, or stay as they are."""
    values = dict(values)
    fabric = fabrics.owner(actor, row, values)
    values.pop("fabric", None)
    preset = values.pop("preset", None)
    with audit.action():
        fabrics.require_idle(fabric.pk)
        base = Profile.objects.get(pk=row.pk).document if row.pk else {}
        if preset:
            base = PRESETS[preset].model_dump(mode="json") | ({"name": row.name} if row.pk else {})
        with field_errors():
            profile = design.Profile.model_validate(base | values)
        if fabric.profiles.filter(name=profile.name).exclude(pk=row.pk).exists():
            raise ValidationError({"name": "The fabric already has a profile of this name."})
        intent = intents.current(fabric)
        with field_errors(skip=99):
            revised = intent.with_profile(profile, replacing=row.name or None)
        # Renaming the row first is what lets it keep its id.
        Profile.objects.filter(pk=row.pk).update(name=profile.name)
        intents.revise(actor, fabric, revised)
        return fabric.profiles.get(name=profile.name)


def delete_profile(actor: Actor, row: Profile) -> None:
    actor.require(Right.OPERATE, row.fabric_id)
    with audit.action():
        fabrics.require_idle(row.fabric_id)
        if network := row.networks.first():
            raise Conflict(f"The network {network} still uses this profile.")
        intent = intents.current(row.fabric)
        kept = tuple(profile for profile in intent.profiles if profile.name != row.name)
        intents.revise(actor, row.fabric, intent.replace(profiles=kept))


def save_network(actor: Actor, row: Network, values: Mapping[str, Any]) -> Network:
    """`profile` and `ports` are rows. Unless `add_switch_ports` is false, those facing `ports` join too."""
    values = dict(values)
    fabric = fabrics.owner(actor, row, values)
    values.pop("fabric", None)
    add_switch_ports = values.pop("add_switch_ports", True)
    if profile := values.get("profile"):
        if profile.fabric_id != fabric.pk:
            raise ValidationError({"profile": "Choose one of this fabric's profiles."})
        values["profile"] = profile.name
    if (ports := values.pop("ports", None)) is not None:
        for port in ports:
            kind = port.kind if port.device.fabric_id == fabric.pk else None
            if problem := intents.membership_problem(PortRef(port.device.name, port.name), kind):
                raise ValidationError({"ports": problem})
        ports = cabling.with_facing_switch_ports(ports) if add_switch_ports else set(ports)
        values["members"] = [{"device": port.device.name, "port": port.name} for port in ports]
    with audit.action():
        fabrics.require_idle(fabric.pk)
        intent = intents.current(fabric)
        base = next((each.model_dump() for each in intent.networks if row.pk and each.name == row.name), {})
        kept = {(member["device"], member["port"]): member for member in base.get("members", ())}
        if "members" in values:
            values["members"] = [kept.get((each["device"], each["port"]), each) for each in values["members"]]
        with field_errors():
            network = domain.Network.model_validate(base | values)
        if fabric.networks.filter(name=network.name).exclude(pk=row.pk).exists():
            raise ValidationError({"name": "The fabric already has a network of this name."})
        with field_errors(skip=2, rename={"members": "ports"}):
            revised = intent.with_network(network, replacing=row.name or None)
        Network.objects.filter(pk=row.pk).update(name=network.name)
        intents.revise(actor, fabric, revised)
        return fabric.networks.get(name=network.name)


def delete_network(actor: Actor, row: Network) -> None:
    """Its ports keep their settings. They are just no longer checked or changed."""
    actor.require(Right.OPERATE, row.fabric_id)
    with audit.action():
        fabrics.require_idle(row.fabric_id)
        intent = intents.current(row.fabric)
        kept = tuple(network for network in intent.networks if network.name != row.name)
        intents.revise(actor, row.fabric, intent.replace(networks=kept))
