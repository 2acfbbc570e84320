"""How one description of a fabric differs from another."""

from collections import defaultdict
from typing import Any, Literal

from lossless.history import intent_facts
from lossless.intent import Intent
from lossless.values import Value
from provisioning.files.shape import FabricFile

Kind = Literal["fabric", "credential", "device", "port", "cable", "intent"]
Facts = dict[tuple[Kind, str], dict[str, Any]]


class Difference(Value):
    """`before` and `after` hold only the fields that differ."""

    action: Literal["add", "update", "remove"]
    kind: Kind
    name: str
    before: dict[str, Any]
    after: dict[str, Any]


def of_inventory(old: FabricFile | None, new: FabricFile) -> list[Difference]:
    known = {device.name: device for device in (old and old.devices) or ()}
    # The ports of a device that comes or goes are no news of their own.
    altered = {each.name for each in new.devices or () if known.get(each.name, each).ports != each.ports}
    return _between(_inventory_facts(old, altered) if old else {}, _inventory_facts(new, altered))


def of_intent(old: Intent, new: Intent) -> list[Difference]:
    return _between(_intent_facts(old), _intent_facts(new))


def _inventory_facts(content: FabricFile, with_ports: set[str]) -> Facts:
    def fields(entry: Value, *but: str) -> dict[str, Any]:
        return entry.model_dump(mode="json", exclude_defaults=True, exclude={"name", *but})

    facts: Facts = {("fabric", content.fabric.name): fields(content.fabric)}
    for credential in content.credentials or ():
        facts["credential", credential.name] = fields(credential)
    for device in content.devices or ():
        facts["device", device.name] = fields(device, "ports")
        for port in device.ports if device.name in with_ports else ():
            facts["port", f"{device.name} {port.name}"] = fields(port)
    for cable in content.cables or ():
        facts["cable", f"{cable.a} to {cable.b}"] = {"label": cable.label} if cable.label else {}
    return facts


def _intent_facts(intent: Intent) -> Facts:
    facts: Facts = defaultdict(dict)
    for label, value in intent_facts(intent).items():
        subject, _, name = label.partition(": ")
        facts["intent", subject][name or "Is"] = value
    return dict(facts)


def _between(old: Facts, new: Facts) -> list[Difference]:
    found = []
    for key in new | old:
        before, after = old.get(key), new.get(key)
        if before != after:
            was, now = before or {}, after or {}
            found.append(
                Difference(
                    action="add" if before is None else "remove" if after is None else "update",
                    kind=key[0],
                    name=key[1],
                    before={name: value for name, value in was.items() if now.get(name) != value},
                    after={name: value for name, value in now.items() if was.get(name) != value},
                )
            )
    return found
