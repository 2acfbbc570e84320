from collections.abc import Callable, Iterator
from ipaddress import IPv4Network
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from core.forms.base import add_errors
from inventory.forms.menus import device_field
from inventory.models import Fabric
from lossless.values import PortRef
from provisioning.wizards.s2d import composing
from provisioning.wizards.s2d.composing import USUAL_VLANS, Answers, NodePort
from provisioning.wizards.s2d.site import KIND, Site

_UNRECORDED, _EXTEND = "same", "same:"
_SIDES = "AB"
# Network ATC's own range.
_SUGGESTED = IPv4Network("10.71.0.0/16")
_FIRST_HOST = 11


class ClusterForm(forms.Form):
    def __init__(
        self, *args: Any, fabric: Fabric, query: QueryDict, load_site: Callable[[], Site], **options: Any
    ) -> None:
        """Only checking the answers takes the whole site."""
        super().__init__(*args, **options)
        self._load_site, roster = load_site, composing.roster_of(fabric)
        unrecorded = roster.networks_of(None)
        tasks = [
            (f"{_EXTEND}{each.name}", f"Add to {each.name}, the same as the other nodes")
            for each in roster.intent.clusters
            if each.kind == KIND
        ]
        if unrecorded:
            tasks.append(
                (_UNRECORDED, "Add to the nodes in this fabric's networks, the same as the other nodes")
            )
        tasks += [
            ("switched", "Build a new network, switched: each node has a cable to each side's switch"),
            ("switchless", "Build a new network, switchless: each node has cables to every other node"),
        ]
        networked = {member.device for each in unrecorded for member in each.members}
        free = [name for name in roster.hosts if not roster.cluster_of(name) and name not in networked]
        self.fields["task"] = forms.ChoiceField(
            label="What to do", choices=tasks, initial=tasks[0][0], widget=forms.RadioSelect
        )
        self.fields["hosts"] = device_field(
            fabric.devices.filter(name__in=free),
            query,
            many=True,
            by_name=True,
            label="Nodes to set up",
            help_text="Windows hosts that have been read and are in no cluster."
            if free
            else "Every Windows host is in a cluster or its network already. Add the new one as a device first.",
        )
        self.fields["cluster"] = forms.CharField(
            label="Cluster name",
            max_length=40,
            required=False,
            help_text="Leave it empty when adding to a cluster that has a name. Dropless sets up the network "
            "only: form or join the failover cluster afterwards.",
        )

    def clean(self) -> None:
        answers, site = self.cleaned_data, self._load_site()
        answers["hosts"] = sorted(each.name for each in answers.get("hosts", ()))
        task = answers.get("task", "")
        if task.startswith(_EXTEND):
            answers["cluster"] = task.removeprefix(_EXTEND)
        elif answers.get("cluster") == "":
            self.add_error("cluster", "Give the cluster a name.")
        elif site.cluster(answers.get("cluster", "")):
            self.add_error("cluster", "The fabric already has a cluster of this name.")
        if self.errors:
            return
        self.extends = task.startswith(_UNRECORDED)
        self.networks = site.networks_of(site.cluster(answers["cluster"])) if self.extends else []
        self.switchless = not any(map(site.switches, self.networks)) if self.extends else task == "switchless"
        peers = [ref.device for each in self.networks for ref in site.end_ports(each)]
        self.cables = site.direct_cables(answers["hosts"], peers)
        if not self.extends and len(answers["hosts"]) < 2:
            self.add_error("hosts", "A cluster needs at least two nodes.")
        elif self.switchless and not self.cables:
            self.add_error(
                "hosts", "No cable between the nodes is known. Enter them among the fabric's cables."
            )


class DesignForm(forms.Form):
    def __init__(self, *args: Any, site: Site, **options: Any) -> None:
        super().__init__(*args, **options)
        designs = site.designs
        self.fields["profile"] = forms.ChoiceField(
            choices=[
                (key, f"This fabric's {key}" if key == each.name else each.name)
                for key, each in designs.items()
            ],
            initial="s2d",
            widget=forms.RadioSelect,
            help_text="Storage Spaces Direct is RoCE v2 with PFC on priority 3, 50% of each link for storage "
            "and 2% for heartbeats. iWARP and TCP need no flow control.",
        )
        self.fields["mtu"] = forms.IntegerField(
            label="MTU",
            min_value=1280,
            max_value=9198,
            required=False,
            help_text="Empty for the profile's own.",
        )
        for index, side in enumerate(_SIDES):
            self.fields[f"vlans_{index}"] = forms.IntegerField(
                label=f"VLAN of side {side}", min_value=1, max_value=4094, initial=USUAL_VLANS[index]
            )
        self.fields[
            "vlans_1"
        ].help_text = "A side is one of the two independent paths. Priority travels in the tag."

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["vlans_0"] == self.cleaned_data["vlans_1"]:
            self.add_error("vlans_1", "Give each side a VLAN of its own.")

    @property
    def answers(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {
            "profile": given["profile"],
            "mtu": given["mtu"],
            "vlans": [given["vlans_0"], given["vlans_1"]],
        }


class _Row(NamedTuple):
    host: str
    # What the address is for: a side, a network or a cable.
    purpose: str
    ports: list[str]
    port: str | None
    address: str = ""
    hint: str = ""


class AddressesForm(forms.Form):
    """A row whose address is left empty is left out, and the whole has to make a cluster's network."""

    def __init__(
        self, *args: Any, site: Site, start: ClusterForm, design: dict[str, Any], **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self._site, self._start, self._design = site, start, design
        self._rows = list(self._cable_rows() if start.switchless else self._side_rows())
        self._filled: list[int] = []
        for index, row in enumerate(self._rows):
            about = f"{row.host}, {row.purpose}"
            self.fields[f"addresses_{index}_port"] = forms.ChoiceField(
                choices=[(name, name) for name in row.ports],
                initial=row.port,
                required=False,
                widget=forms.Select({"aria-label": f"Port of {about}"}),
            )
            self.fields[f"addresses_{index}_address"] = forms.CharField(
                max_length=100,
                initial=row.address,
                required=False,
                widget=forms.TextInput({"aria-label": f"Address of {about}", "placeholder": row.hint}),
            )

    def _free_subnets(self) -> Iterator[IPv4Network]:
        taken = [subnet for each in self._site.intent.networks for subnet in self._site.subnets(each)]
        in_use = {address.rpartition(".")[0] for address in self._site.holders}
        for subnet in list(_SUGGESTED.subnets(new_prefix=24))[1:]:
            used = str(subnet[0]).rpartition(".")[0] in in_use
            if not used and not any(
                isinstance(each, IPv4Network) and each.overlaps(subnet) for each in taken
            ):
                yield subnet

    def _address_for(self, ref: PortRef, subnet: IPv4Network | None, number: int) -> str:
        """The one that the port has, or else a suggestion."""
        port = self._site.topology.ports.get(ref)
        if port and port.addresses:
            return port.addresses[0].cidr
        return f"{subnet[number]}/{subnet.prefixlen}" if subnet else ""

    def _side_rows(self) -> Iterator[_Row]:
        site, start = self._site, self._start
        subnets = self._free_subnets()
        suggested = [next(subnets, None) for _ in _SIDES]
        for number, host in enumerate(start.cleaned_data["hosts"], _FIRST_HOST):
            ports = site.storage_ports(host)
            for network in start.networks:
                hint = " or ".join(f"in {subnet}" for subnet in site.subnets(network)[:2])
                yield _Row(host, network.name, ports, site.usual_port(host, network), hint=hint)
            cabled = [name for name in ports if site.far_end(PortRef(host, name))] or ports
            for index, side in enumerate(() if start.extends else _SIDES):
                port = cabled[index] if index < len(cabled) else None
                address = self._address_for(PortRef(host, port), suggested[index], number) if port else ""
                yield _Row(host, f"side {side}", ports, port, address)

    def _cable_rows(self) -> Iterator[_Row]:
        subnets = self._free_subnets()
        for cable in self._start.cables:
            subnet = next(subnets, None)
            for number, (near, far) in enumerate((cable, cable[::-1]), 1):
                address = self._address_for(near, subnet, number)
                yield _Row(near.device, f"cable to {far}", [near.port], near.port, address)

    @property
    def rows(self) -> list[tuple[_Row, forms.BoundField, forms.BoundField]]:
        return [
            (row, self[f"addresses_{index}_port"], self[f"addresses_{index}_address"])
            for index, row in enumerate(self._rows)
        ]

    def field_path(self, path: str) -> str:
        """Answers are numbered without the empty rows."""
        parts = path.split(".")
        if len(parts) < 3:
            return path
        return f"addresses.{self._filled[int(parts[1])]}.{'port' if parts[2] == 'port' else 'address'}"

    def clean(self) -> None:
        if self.errors:
            return
        given, start = self.cleaned_data, self._start
        self._filled = [index for index in range(len(self._rows)) if given[f"addresses_{index}_address"]]
        addresses = [
            NodePort(
                self._rows[index].host,
                given[f"addresses_{index}_address"],
                given[f"addresses_{index}_port"] or None,
            )
            for index in self._filled
        ]
        if lacking := sorted({*start.cleaned_data["hosts"]} - {each.host for each in addresses}):
            self.add_error(None, f"Enter the addresses of {lacking[0]}.")
            return
        self.answers: dict[str, Any] = self._design | {
            "cluster": start.cleaned_data["cluster"],
            "same_as_others": start.extends,
            "layout": "switchless" if start.switchless else "switched",
            "addresses": addresses,
        }
        try:
            self.proposal = composing.compose(self._site, Answers(**self.answers))
        except ValidationError as error:
            add_errors(self, error)
