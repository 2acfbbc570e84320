"""Makes a fabric's inventory match its file, through the actions that the pages use."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from core import edits, encryption
from core.access import Actor
from inventory import cable_plan, credentials, devices, fabrics, intents, ports
from inventory.device_edits import UNTIL_READ
from inventory.models import Credential, Device, Fabric, Port
from lossless.intent import Intent
from lossless.values import PortRef
from provisioning.files import exporting
from provisioning.files.shape import RECORD_FIELDS, CableEntry, CredentialEntry, DeviceEntry, Reach
from provisioning.files.text import Fault, Source


class Store:
    """Use it inside one action. `unlisted` gathers what the file omits, unless that is pruned."""

    def __init__(self, actor: Actor, fabric: Fabric, source: Source, *, prune: bool) -> None:
        self.actor, self.fabric, self.source, self.prune = actor, fabric, source, prune
        self.unlisted: list[str] = []

    def inventory(self) -> None:
        content = self.source.content
        self._settings()
        spare_credentials = [] if content.credentials is None else self._credentials(content.credentials)
        if content.devices is not None:
            self._devices(content.devices)
            self._entered_ports(content.devices)
        if content.cables is not None:
            self._cables(content.cables)
        for credential in spare_credentials:
            if self._pruning(f"credential {credential}"):
                credentials.delete(self.actor, credential)

    def intent(self) -> Intent:
        """The file's, once it fits the inventory, or else the current one."""
        intent = self.source.content.intent
        if intent is None:
            return intents.current(self.fabric)
        self.source.refuse_any(self._misfits(intent))
        with self.source.faults_at(["intent"]):
            return intents.parse(self.fabric, intent)

    def _pruning(self, what: str) -> bool:
        if not self.prune:
            self.unlisted.append(what)
        return self.prune

    def _settings(self) -> None:
        given = self.source.content.fabric.model_dump(exclude_none=True)
        if altered := {name: value for name, value in given.items() if value != getattr(self.fabric, name)}:
            with self.source.faults_at(["fabric"]):
                fabrics.save(self.actor, self.fabric, altered)

    def _credentials(self, entries: tuple[CredentialEntry, ...]) -> list[Credential]:
        stored = {each.name: each for each in self.fabric.credentials.all()}
        for index, entry in enumerate(entries):
            with self.source.faults_at(["credentials", index]):
                if (row := stored.pop(entry.name, None)) is None:
                    blank = Credential(stored_by=self.actor.user, rejections=Credential.MAX_REJECTIONS)
                    blank.secrets = encryption.encrypt(json.dumps({}))
                    edits.save(
                        self.actor, blank, {"fabric": self.fabric} | entry.model_dump(exclude_none=True)
                    )
                elif entry.username not in (None, row.username):
                    self._rename_user(row, {"username": entry.username})
        return list(stored.values())

    def _rename_user(self, credential: Credential, values: dict[str, Any]) -> None:
        if credential.references or credentials.secrets_of(credential):
            credentials.save(self.actor, credential, values)
        else:
            # It has no secret yet, so it stays suspended.
            self.actor.require(credentials.right_to_alter(self.actor, credential), self.fabric.pk)
            edits.save(self.actor, credential, values)

    def _devices(self, entries: tuple[DeviceEntry, ...]) -> None:
        stored = {each.name: each for each in self.fabric.devices.prefetch_related("endpoints")}
        omitted = sorted(stored.keys() - {entry.name for entry in entries})
        if gone := [stored[name] for name in omitted if self._pruning(f"device {name}")]:
            devices.delete_many(self.actor, self.fabric, gone)
        logins = {each.name: each for each in self.fabric.credentials.defer("secrets")}
        self.source.refuse_any(
            (("devices", index, *path, "credential"), f"There is no credential named {reach.credential}.")
            for index, entry in enumerate(entries)
            for path, reach in [
                ((), entry),
                *((("controllers", n), each) for n, each in entry.controllers.items()),
            ]
            if reach.credential and reach.credential not in logins
        )
        rows = [stored.get(entry.name) or Device() for entry in entries]
        values = [self._values(row, entry, logins) for row, entry in zip(rows, entries, strict=True)]
        with self.source.faults_at(*(("devices", index) for index in range(len(rows))), batch=True):
            devices.save_many(self.actor, list(zip(rows, values, strict=True)))

    def _values(self, row: Device, entry: DeviceEntry, logins: dict[str, Credential]) -> dict[str, Any]:
        def reached(reach: Reach) -> dict[str, Any]:
            given = {name: getattr(reach, name) for name in Reach.model_fields}
            return given | {"credential": logins.get(reach.credential or "")}

        values = {name: getattr(entry, name) for name in RECORD_FIELDS} | reached(entry)
        if row.read_at:
            values |= {name: getattr(row, name) for name in UNTIL_READ}
        if entry.address and not entry.credential:
            values |= {"noted_address": entry.address, "address": ""}
        dropped = (
            {each.controller: Reach() for each in row.endpoints.all() if each.controller > 1}
            if row.pk
            else {}
        )
        return values | {
            "fabric": self.fabric,
            "platform": entry.platform or row.platform,
            "tags": list(entry.tags),
            "controllers": {number: reached(each) for number, each in (dropped | entry.controllers).items()},
        }

    def _entered_ports(self, entries: tuple[DeviceEntry, ...]) -> None:
        unread = {each.name: each for each in self.fabric.devices.filter(read_at=None)}
        entered = Port.objects.filter(device__fabric=self.fabric, device__read_at=None).select_related(
            "device"
        )
        listed = {entry.name for entry in entries}
        stored = {(port.device.name, port.name): port for port in entered if port.device.name in listed}
        paths, rows = [], []
        for index, entry in enumerate(entries):
            for place, port in enumerate(entry.ports if entry.name in unread else ()):
                paths.append(("devices", index, "ports", place))
                row = stored.pop((entry.name, port.name), None) or Port()
                rows.append((row, port.model_dump(mode="json") | {"device": unread[entry.name]}))
        for spare in stored.values():
            # One that is still in a network goes at the first apply after the change that takes it out.
            if self._pruning(f"port {spare}") and not spare.networks.exists():
                ports.delete(self.actor, spare)
        with self.source.faults_at(*paths, batch=True):
            ports.save_many(self.actor, rows)

    def _cables(self, entries: tuple[CableEntry, ...]) -> None:
        self.source.refuse_any(
            (("cables", index, end), problem)
            for index, entry in enumerate(entries)
            for end, port in (("a", entry.a), ("b", entry.b))
            if (problem := self._why_missing(port))
        )
        planned, known = exporting.planned_cables(self.fabric), exporting.cables(self.fabric)
        wanted = {exporting.ends_of(each.a, each.b): each.label for each in entries}
        used = {end for ends in wanted for end in ends}
        spare = [
            ends
            for ends in planned
            if used.isdisjoint(ends) and self._pruning(f"cable {ends[0]} to {ends[1]}")
        ]
        if not spare and wanted.items() <= known.items():
            return
        every = Port.objects.filter(device__fabric=self.fabric).select_related("device").defer("document")
        rows = {(port.device.name, port.name): port for port in every}
        cables = [cable_plan.Cable(rows[each.a], rows[each.b], each.label) for each in entries]
        self.source.refuse_any(
            (("cables", each.position, each.field), each.message)
            for each in cable_plan.problems(self.fabric.pk, cables)
        )
        # A cable that is seen where the file has it needs no plan.
        seen = known.keys() - planned.keys()
        needed = [
            cable
            for cable, each in zip(cables, entries, strict=True)
            if each.label or exporting.ends_of(each.a, each.b) not in seen
        ]
        cable_plan.plan(self.actor, self.fabric, needed, exclusive=self.prune)

    @cached_property
    def _kinds(self) -> dict[tuple[str, str], str]:
        rows = Port.objects.filter(device__fabric=self.fabric).values_list("device__name", "name", "kind")
        return {(device, port): kind for device, port, kind in rows}

    @cached_property
    def _read_at(self) -> dict[str, Any]:
        return dict(self.fabric.devices.values_list("name", "read_at"))

    def _why_missing(self, port: PortRef) -> str:
        if port in self._kinds:
            return ""
        if port.device not in self._read_at:
            return f"There is no device named {port.device}."
        if self._read_at[port.device]:
            return f"{port.device} reports no port named {port.port}."
        return f"{port.device} has not been read yet, so list {port.port} under its ports."

    def _misfits(self, intent: Intent) -> Iterator[Fault]:
        for index, network in enumerate(intent.networks):
            for place, ref in enumerate(member.ref for member in network.members):
                if problem := self._why_missing(ref) or intents.membership_problem(ref, self._kinds[ref]):
                    yield ("intent", "networks", index, "members", place), problem
