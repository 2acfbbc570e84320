"""The wizard's steps. Each is checked by the functions that check the API's answers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import QueryDict

from core.forms.base import add_errors
from inventory.forms.menus import device_field
from inventory.models import Device, Fabric
from inventory.models.devices import platforms_of
from lossless.intent import Network
from lossless.profile import Profile
from lossless.state import Port
from lossless.storage import PROTOCOL_LABELS, is_nvme
from lossless.topology import Topology
from lossless.values import PortRef
from lossless.wording import describe
from provisioning.wizards.attach import composing
from provisioning.wizards.attach.composing import Answers, End, Path, Proposal
from provisioning.wizards.attach.offers import Ends
from provisioning.wizards.base import refuse

_PROTOCOL_HELP = {
    "nvme_rdma": "the fastest. It needs RDMA adapters and, with RoCE, a lossless network",
    "nvme_tcp": "NVMe on any Ethernet, with no flow control to set up",
    "iser": "iSCSI over RDMA. With RoCE it needs a lossless network",
    "iscsi": "SCSI on any Ethernet, with no flow control to set up",
}
_SIDES = composing.SIDES[:2]


def read_as(fabric: Fabric, role: str) -> QuerySet[Device]:
    return fabric.devices.filter(platform__in=platforms_of(role), current__isnull=False)


class StepForm(forms.Form):
    def verify(self) -> None:
        """Raise ValidationError. Runs once each field is valid by itself."""

    def clean(self) -> None:
        try:
            if not self.errors:
                self.verify()
        except ValidationError as error:
            add_errors(self, error)


class EndsForm(StepForm):
    def __init__(self, *args: Any, fabric: Fabric, query: QueryDict, **options: Any) -> None:
        super().__init__(*args, **options)
        self._fabric = fabric
        for role, help_text in (("host", "The server that will use the storage."), ("target", "The array.")):
            self.fields[role] = device_field(
                read_as(fabric, role),
                query,
                by_name=True,
                empty_label=None,
                label=role.title(),
                help_text=help_text,
            )

    def verify(self) -> None:
        self.ends = Ends.alone(self._fabric, self.cleaned_data["host"].name, self.cleaned_data["target"].name)
        if all(reasons := self.ends.protocols().values()):
            raise ValidationError(["They have no protocol in common.", *dict.fromkeys(reasons)])


class ProtocolForm(StepForm):
    def __init__(self, *args: Any, ends: Ends, **options: Any) -> None:
        super().__init__(*args, **options)
        self._ends, reasons = ends, ends.protocols()
        self.unavailable = {PROTOCOL_LABELS[each]: why for each, why in reasons.items() if why}
        choices = [
            (each, f"{PROTOCOL_LABELS[each]}: {_PROTOCOL_HELP[each]}")
            for each in reasons
            if not reasons[each]
        ]
        self.fields["protocol"] = forms.ChoiceField(
            choices=choices, widget=forms.RadioSelect, initial=choices[0][0]
        )

    def verify(self) -> None:
        composing.require_protocol(self._ends, self.cleaned_data["protocol"])


class DesignForm(StepForm):
    def __init__(self, *args: Any, ends: Ends, protocol: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._ends, self._protocol = ends, protocol
        designs = ends.designs(protocol)
        in_use = [each.profile for each in _networks_of(ends) if each.profile in designs]
        self.fields["profile"] = forms.ChoiceField(
            label="Design",
            choices=[(key, _describe(profile, ends)) for key, profile in designs.items()],
            widget=forms.RadioSelect,
            initial=next(iter([*in_use, *designs])),
            help_text="Every hop is set to it. To join the target's existing networks, keep their profile.",
        )
        if any(profile.flow_control == "pfc" for profile in designs.values()):
            self.fields["priority"] = forms.IntegerField(
                label="Lossless priority",
                min_value=1,
                max_value=7,
                required=False,
                help_text="PFC pauses this one priority instead of dropping it. Empty for the design's own.",
            )
        self.fields["mtu"] = forms.IntegerField(
            label="MTU",
            min_value=1280,
            max_value=9198,
            required=False,
            help_text="The largest packet. It must not exceed the target's. Empty for the design's own.",
        )
        self._add_options()
        self._asked = {each.key: each for p in designs.values() for each in ends.prerequisites(protocol, p)}
        for key, each in self._asked.items():
            self.fields[f"confirmed_{key}"] = (
                forms.CharField(label=each.label, required=False, help_text=f"{each.least} or later.")
                if each.least
                else forms.BooleanField(label=each.label, required=False)
            )

    def _add_options(self) -> None:
        ends = self._ends
        if volumes := ends.storage("target").volumes:
            self.fields["volumes"] = forms.MultipleChoiceField(
                label="Volumes to map",
                choices=[(name, name) for name in volumes],
                widget=forms.CheckboxSelectMultiple,
                required=False,
                help_text="Dropless maps existing volumes. It never creates, formats or deletes one.",
            )
        if is_nvme(self._protocol):
            self.fields["io_queues"] = forms.IntegerField(
                label="I/O queues",
                min_value=1,
                max_value=1024,
                required=False,
                help_text="Empty is one for each CPU. On a large host that can use up the adapter's memory "
                "regions, and connecting fails with “Cannot allocate memory”. Then start with 8.",
            )
            self.fields["stornext"] = forms.BooleanField(
                label="Have StorNext use the NVMe disks",
                required=False,
                help_text="Lists them in cvpaths, so that no volume is seen over SCSI too. Disks in use stay listed.",
            )
        for each in ends.snapshot.intent.attachments:
            if (each.host, each.target) == (ends.host, ends.target):
                self.initial.update(each.model_dump(include={"volumes", "io_queues", "stornext"}))

    def verify(self) -> None:
        ends, values = self._ends, dict(self.cleaned_data)
        confirmed = {key: values.pop(f"confirmed_{key}") for key in self._asked}
        given = Answers(
            host=ends.host, target=ends.target, protocol=self._protocol, confirmed=confirmed, **values
        )
        self.design = composing.design_of(ends, given.protocol, given.profile, given.priority, given.mtu)
        composing.require_options(ends, given, self.design)
        self.answers = given


def _describe(profile: Profile, ends: Ends) -> str:
    facts = ["this fabric's"] if profile in ends.snapshot.intent.profiles else []
    if profile.flow_control == "pfc":
        facts.append(f"priority {profile.storage_priority}, marked by {describe('marking', profile.marking)}")
    return f"{profile.name} ({', '.join([*facts, f'MTU {profile.mtu}'])})"


def _networks_of(ends: Ends) -> list[Network]:
    """The ones on which the target serves hosts already, in order of side."""
    networks = (each for each in ends.snapshot.intent.networks if each.purpose == "host_attach")
    joined = (each for each in networks if any(member.device == ends.target for member in each.members))
    return sorted(joined, key=lambda each: each.side)


class PathsForm(StepForm):
    template_name = "provisioning/attach/paths_fields.html"

    def __init__(self, *args: Any, ends: Ends, answers: Answers, design: Profile, **options: Any) -> None:
        super().__init__(*args, **options)
        self.ends, self._answers, self._topology = ends, answers, Topology(ends.snapshot)
        self._targets = ends.ports("target")
        self._fields_by_path: dict[str, str] = {}
        own = [(port.name, self._cabled(ends.host, port)) for port in ends.ports("host")]
        for side in _SIDES:
            self.fields[f"{side}_port"] = forms.ChoiceField(
                label="Host port", choices=[("", "Not used"), *own], required=False
            )
            self.fields[f"{side}_address"] = _address_field("Host address", "192.0.2.11/24")
            self.fields[f"{side}_vlan"] = forms.IntegerField(
                label="VLAN", min_value=1, max_value=4094, required=False
            )
            self.fields[f"{side}_tagged"] = forms.BooleanField(
                label="Tagged", required=False, initial=design.flow_control != "global_pause"
            )
        for number, port in enumerate(self._targets):
            self.fields[f"side_{number}"] = forms.ChoiceField(
                label=f"Side of {port.name}",
                choices=[("", "Not used"), *zip(_SIDES, _SIDES, strict=True)],
                required=False,
                widget=forms.Select({"aria-label": f"Side of {port.name}"}),
            )
            self.fields[f"address_{number}"] = _address_field(f"Address of {port.name}", "")
            self.initial[f"address_{number}"] = port.addresses[0].cidr if port.addresses else ""
        self._suggest([each for each in _networks_of(ends) if each.profile == design.name])

    def _cabled(self, device: str, port: Port) -> str:
        far = [self._topology.far_end.get(wire) for wire in self._topology.wires(PortRef(device, port.name))]
        return (
            f"{port.name}, to {' and '.join(map(str, far))}"
            if far and all(far)
            else f"{port.name}, no known cable"
        )

    def _suggest(self, networks: list[Network]) -> None:
        """What the target's networks have already, and the host's cabled ports in order."""
        ends, numbers = self.ends, {port.name: number for number, port in enumerate(self._targets)}
        cabled = (
            port.name
            for port in ends.ports("host")
            if not port.carries_management
            and any(
                wire in self._topology.far_end for wire in self._topology.wires(PortRef(ends.host, port.name))
            )
        )
        self.initial.update({f"{side}_port": name for side, name in zip(_SIDES, cabled, strict=False)})
        for side, network in zip(_SIDES, networks, strict=False):
            for subnet in network.subnets[:1]:
                self.initial.update({f"{side}_vlan": subnet.vlan, f"{side}_tagged": subnet.tagged})
                self.fields[f"{side}_address"].help_text = f"In {subnet.cidr}, to join {network.name}."
            for member in network.members:
                if member.device == ends.host:
                    self.initial.update({f"{side}_port": member.port, f"{side}_address": member.address})
                elif member.device == ends.target and member.port in numbers:
                    self.initial[f"side_{numbers[member.port]}"] = side
                    if member.address:
                        self.initial[f"address_{numbers[member.port]}"] = member.address

    def sides(self) -> Iterator[tuple[str, list[forms.BoundField]]]:
        for side in _SIDES:
            yield side, [self[f"{side}_{name}"] for name in ("port", "address", "vlan", "tagged")]

    def target_ports(self) -> Iterator[tuple[str, forms.BoundField, forms.BoundField]]:
        for number, port in enumerate(self._targets):
            yield self._cabled(self.ends.target, port), self[f"side_{number}"], self[f"address_{number}"]

    def field_path(self, path: str) -> str:
        return self._fields_by_path.get(path, path)

    def verify(self) -> None:
        values, paths = self.cleaned_data, list[Path]()
        for side in _SIDES:
            numbers = [number for number in range(len(self._targets)) if values[f"side_{number}"] == side]
            if not values[f"{side}_port"]:
                if numbers:
                    refuse(f"{side}_port", f"Choose the host's port on side {side}.")
                continue
            names = {"host.port": "port", "host.address": "address", "vlan": "vlan", "target": "port"}
            fields = {path: f"{side}_{name}" for path, name in names.items()}
            for place, number in enumerate(numbers):
                fields |= {
                    f"target.{place}.port": f"side_{number}",
                    f"target.{place}.address": f"address_{number}",
                }
            self._fields_by_path |= {f"paths.{len(paths)}.{path}": name for path, name in fields.items()}
            targets = [End(self._targets[number].name, values[f"address_{number}"]) for number in numbers]
            host = End(values[f"{side}_port"], values[f"{side}_address"])
            paths.append(Path(host, targets, values[f"{side}_vlan"], values[f"{side}_tagged"]))
        self.proposal = Proposal(self.ends, replace(self._answers, paths=paths))


def _address_field(label: str, example: str) -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "class": "mono", "aria-label": label})
    return forms.CharField(label=label, required=False, max_length=100, widget=widget)
