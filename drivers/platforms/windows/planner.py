"""Turns the difference between a host and its wanted ports into steps."""

from collections.abc import Iterable, Mapping

from drivers.platforms.windows import atc
from drivers.platforms.windows.advice import why_not
from drivers.platforms.windows.cmdlets import Declined, edit, exactly, literal
from drivers.platforms.windows.draft import Draft, dcb_of
from drivers.platforms.windows.host import WINOF_DRIVER, AtcIntent, Host, SmbSwitch
from drivers.platforms.windows.needs import physical_needs
from drivers.platforms.windows.plan_adapter import AdapterEdits
from drivers.platforms.windows.plan_addresses import address_edits
from drivers.platforms.windows.plan_atc import Overrides
from drivers.platforms.windows.plan_qos import QosEdits
from drivers.platforms.windows.read_state import LBFO
from drivers.platforms.windows.settings import addresses_of, configured, in_force, restarted
from lossless.compare import compare, differing
from lossless.readback import label_of, moves_of
from lossless.state import State
from lossless.steps import DevicePlan, Edit, Evidence, Impact, Limit, PinEffect, Step, StorageEffect
from lossless.storage import Storage
from lossless.values import UNSUPPORTED
from lossless.wanted import Wanted
from lossless.wording import describe, some

ATC_PATIENCE_SECONDS = 10 * 60

_TURN_ON: dict[SmbSwitch, Edit] = {
    "NetworkDirect": edit(
        "Set-NetOffloadGlobalSetting -NetworkDirect Enabled",
        "Set-NetOffloadGlobalSetting -NetworkDirect Disabled",
    ),
    "SMB client Multichannel": edit(
        "Set-SmbClientConfiguration -EnableMultiChannel $true -Force",
        "Set-SmbClientConfiguration -EnableMultiChannel $false -Force",
    ),
    "SMB server Multichannel": edit(
        "Set-SmbServerConfiguration -EnableMultiChannel $true -Force",
        "Set-SmbServerConfiguration -EnableMultiChannel $false -Force",
    ),
}


def plan(state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
    try:
        return _Planner(state, wanted).plan()
    except Declined as reason:
        return DevicePlan(refusals=(str(reason),))


class _Planner(Draft):
    def __init__(self, state: State, wanted: Mapping[str, Wanted]) -> None:
        host = Host.model_validate(state.native.get("host", {"gaps": ["the host has not been read"]}))
        if host.gaps:
            raise Declined(
                f"Part of the host could not be read. Put that right first: {'; '.join(host.gaps)}"
            )
        super().__init__(state, host)
        if absent := sorted(wanted.keys() - self.ports.keys()):
            raise Declined(f"The host has no port {absent[0]}. Discover it again.")
        self.wanted = dict(sorted(wanted.items()))
        self.needs: dict[str, Wanted] = {}

    def plan(self) -> DevicePlan:
        for name, wanted in self.wanted.items():
            self._pin(name, wanted)
        self.needs = physical_needs(self.host, self.wanted)
        for nic in (self.host.nics[name] for name in self.needs):
            if isinstance(nic.qos, bool) and nic.store is None:
                raise Declined(f"The DCB settings of {nic.name} could not be read. Enable it and read again.")
        for intent in self.host.intents:
            self._override(intent)
        self._set_qos()
        self._turn_on_smb_direct()
        for name, need in self.needs.items():
            self._set_adapter(name, need)
            self._set_roce_mode(name, need)
        for name, wanted in self.wanted.items():
            if name not in self.needs:
                self._set_adapter(name, wanted)
        if self.steps:
            self._require_usable_ports()
        return DevicePlan(steps=tuple(self.steps), limits=self._limits())

    def _pin(self, name: str, wanted: Wanted) -> None:
        nic, port = self.host.nics[name], wanted.pinned_to
        if nic.vnic is None or port is None or port not in nic.vnic.members or len(nic.vnic.members) < 2:
            return
        which = exactly(nic.vnic.name)
        mapping = edit(
            f"Set-VMNetworkAdapterTeamMapping -ManagementOS -VMNetworkAdapterName {which}"
            f" -PhysicalNetAdapterName {literal(port)}",
            f"Remove-VMNetworkAdapterTeamMapping -ManagementOS -Name {which}",
        )
        self.host = self.host.with_nic(nic.replace(vnic=nic.vnic.replace(members=(port,))))
        step = Step(
            title=f"Pin {name} to {port}",
            edits=(mapping,),
            impact=Impact.BRIEF_LOSS,
            pin_effects=(PinEffect(port=name, before=nic.vnic.members, after=(port,)),),
        )
        self._add(step, [name])
        self._leave_to_atc([name])

    def _override(self, intent: AtcIntent) -> None:
        overrides = Overrides(self.host, intent)
        managing = [name for name, port in self.ports.items() if port.carries_management]
        overrides.reach(self.wanted, self.needs, managing)
        if overrides.host == self.host:
            return
        label, storage = atc.label_of(intent), self.state.storage or Storage()
        status, edits = storage.details.get(label, ""), overrides.edits()
        if status.startswith(atc.FAILED):
            raise Declined(f"The {label} has {status}. Put that right first.")
        if not edits and status == atc.when_applied(intent):
            raise Declined(
                f"The {label} has the right overrides, but this host has been changed by other means. "
                "Network ATC checks every 15 minutes: plan again after that."
            )
        self.host = overrides.host
        adapters = [name for name in intent.adapters if name in self.host.nics]
        ports = [*adapters, *(nic.name for name in adapters for nic in self.host.above(name))]
        (self._restart if overrides.restarts else self._forget)(ports)
        before, after = (
            storage.replace(details=storage.details | {label: atc.when_applied(each)})
            for each in (intent, overrides.intent)
        )
        step = Step(
            title=f"Overriding the {label}",
            edits=edits,
            impact=Impact.LINK_FLAP if overrides.restarts else Impact.NONE,
            storage_effect=StorageEffect(before=before if edits else storage, after=after),
            spans=self.host.nodes,
            settle_seconds=ATC_PATIENCE_SECONDS,
        )
        self._add(step, ports)

    def _turn_on_smb_direct(self) -> None:
        usable = (
            need.transport and self.host.nics[name].rdma != UNSUPPORTED for name, need in self.needs.items()
        )
        if self.host.turned_off and any(usable):
            edits = tuple(_TURN_ON[name] for name in self.host.turned_off)
            self.host = self.host.replace(turned_off=())
            self._add(Step(title="Let SMB use RDMA", edits=edits), self.needs)

    def _address_edits(self, name: str, wanted: Wanted) -> list[Edit]:
        nic, edits = address_edits(self.host, self.ports, name, wanted.addresses)
        self.host = self.host.with_nic(nic)
        held = addresses_of(nic, in_force(self.host, self.observed)[name])
        if edits and (stray := [each for each in wanted.addresses if each not in held]):
            where = f"on VLAN {stray[0].vlan}" if stray[0].vlan else "untagged"
            raise Declined(f"{stray[0].cidr} has to be {where}, and {name} is not. Set its VLAN on the host.")
        return edits

    def _set_addresses(self, name: str, wanted: Wanted) -> None:
        before = set(self.host.nics[name].addresses)
        if edits := self._address_edits(name, wanted):
            impact = Impact.NONE if before <= set(self.host.nics[name].addresses) else Impact.BRIEF_LOSS
            title = f"Give {name} {' and '.join(each.cidr for each in wanted.addresses)}"
            self._add(Step(title=title, edits=tuple(edits), impact=impact), [name])

    def _set_qos(self) -> None:
        qos = QosEdits(self.host)
        qos.reach(self.wanted, self.needs, [name for name, seen in self.observed.items() if seen["willing"]])
        if not qos.edits:
            return
        before, after = configured(self.host), configured(qos.host)
        touched = [
            name for name in after if after[name] != before[name] or name in {*self.wanted, *self.needs}
        ]
        uses_feature = qos.host.store != self.host.store or any(
            nic.store != self.host.nics[name].store for name, nic in qos.host.nics.items()
        )
        if uses_feature and not self.host.dcb_installed:
            install = Edit(do=("Install-WindowsFeature -Name Data-Center-Bridging",), undo=())
            title = "Install Data Center Bridging, which an undo leaves installed"
            self.steps.append(Step(title=title, edits=(install,), ports=tuple(touched), can_undo=False))
        retold = [name for name in touched if after[name].replace(**dcb_of(before[name])) != after[name]]
        released = [
            name for name in self.needs if qos.host.store_of(name).willing != self.host.store_of(name).willing
        ]
        self.host = qos.host
        self._forget(retold + released)
        self._add(Step(title="Set the host's QoS", edits=tuple(qos.edits)), touched)
        self._leave_to_atc(self.wanted, host_wide=True)

    def _set_adapter(self, name: str, wanted: Wanted) -> None:
        adapter = AdapterEdits(self.host.nics[name])
        adapter.reach(wanted, carries_management=self.ports[name].carries_management)
        if not adapter.edits and not self._awaits_restart(name, wanted):
            self._set_addresses(name, wanted)
            return
        self.host = self.host.with_nic(adapter.nic)
        # Ports that share a PCI function, as a ConnectX-3's do, are taken to restart together.
        place = adapter.nic.pci_function
        together = [
            each
            for each, nic in self.host.nics.items()
            if each == name or (place and nic.pci_function == place)
        ]
        self._restart(together)
        edits = (*adapter.edits, *self._address_edits(name, wanted))
        step = Step(
            title=f"Set and restart {name}" if edits else f"Restart {name} to put its settings in force",
            edits=edits,
            closing=(f"Restart-NetAdapter -Name {exactly(name)} -Confirm:$false",),
            impact=Impact.LINK_FLAP,
        )
        self._add(step, together)
        self._leave_to_atc([name])

    def _awaits_restart(self, name: str, wanted: Wanted) -> bool:
        """Whether the adapter's stored settings would put right something that it now runs."""
        observed = {
            each: seen for each, seen in self.observed.items() if each != name or self._follows_peer(name)
        }
        then = in_force(self.host.with_nic(restarted(self.host.nics[name])), observed)[name]
        now = in_force(self.host, self.observed)[name]
        return bool(differing(wanted, now, "host") - differing(wanted, then, "host"))

    def _set_roce_mode(self, name: str, wanted: Wanted) -> None:
        """WinOF keeps the RoCE version in its bus driver, for all of the host's ConnectX-3 ports."""
        nic = self.host.nics[name]
        card = next(each for each in self.state.adapters if each.name == self.ports[name].adapter)
        switchable = nic.driver == WINOF_DRIVER and wanted.transport in (card.transports or ())
        if not switchable or nic.fixed_transport in (None, wanted.transport):
            return
        family = [each for each in self.host.nics.values() if each.driver == WINOF_DRIVER]
        for each in family:
            self.host = self.host.with_nic(each.replace(fixed_transport=wanted.transport))
        self._restart(each.name for each in family)
        step = Step(
            title=f"Switch WinOF to {describe('transport', wanted.transport)}",
            kind="manual",
            instructions="Drain the node, set the RoCE mode with WinOF's Set-MlnxDriverCoreSetting, "
            "and restart the driver. Every ConnectX-3 port of the host goes down meanwhile.",
            impact=Impact.LINK_FLAP,
            evidence=Evidence.UNCONFIRMED,
            can_undo=False,
        )
        self._add(step, [each.name for each in family])

    def _limits(self) -> tuple[Limit, ...]:
        running = in_force(self.host, self.observed)
        return tuple(
            Limit(
                port=name,
                setting=each.setting,
                reason=why_not(each.setting, self.ports[name], self.host.nics[name], wanted),
            )
            for name, wanted in self.wanted.items()
            for each in compare(wanted, running[name], "host")
            if each.kind != "unknown" or each.setting == "transport"
        )

    def _require_usable_ports(self) -> None:
        for name in self.needs:
            if self.ports[name].owner == LBFO:
                raise Declined(
                    f"{name} is in an LBFO team, which cannot carry RDMA. Use a SET switch or no team."
                )
            if self.ports[name].kind == "infiniband":
                raise Declined(f"{name} is an InfiniBand port. Take it out of the network.")

    def _leave_to_atc(self, names: Iterable[str], *, host_wide: bool = False) -> None:
        """Decline the newest step if Network ATC owns what it sets: the overrides have done all they can."""
        ports = {port for name in names for port in self.host.beneath(name)}
        for intent in self.host.intents:
            if ports.intersection(intent.adapters) or (host_wide and intent.storage):
                step = self.steps[-1]
                what = some(dict.fromkeys(label_of(setting) for _, setting in moves_of(step)) or [step.title])
                raise Declined(
                    f"The {atc.label_of(intent)} would put its own values back, and has no override that "
                    f"gives this: {what}. Change the profile to match, or remove the intent."
                )
