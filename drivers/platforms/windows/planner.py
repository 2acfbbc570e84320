"""Turns the difference between a host and its wanted ports into steps."""

from collections.abc import Iterable, Mapping

from drivers.platforms.windows.advice import atc_override, why_not
from drivers.platforms.windows.cmdlets import Declined, exactly
from drivers.platforms.windows.host import WINOF_DRIVER, Host
from drivers.platforms.windows.needs import physical_needs
from drivers.platforms.windows.plan_adapter import AdapterEdits
from drivers.platforms.windows.plan_qos import QosEdits
from drivers.platforms.windows.read_state import LBFO
from drivers.platforms.windows.settings import DCB_FIELDS, configured, in_force, restarted
from lossless.compare import compare, differing
from lossless.state import Settings, State
from lossless.steps import DevicePlan, Edit, Effect, Evidence, Impact, Limit, Step, predict
from lossless.wanted import Wanted
from lossless.wording import describe


def plan(state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
    try:
        return _Planner(state, wanted).plan()
    except Declined as reason:
        return DevicePlan(refusals=(str(reason),))


class _Planner:
    def __init__(self, state: State, wanted: Mapping[str, Wanted]) -> None:
        self.state = state
        self.ports = state.port_by_name
        self.host = Host.model_validate(state.native.get("host", {"gaps": ["the host has not been read"]}))
        if self.host.gaps:
            raise Declined(
                f"Part of the host could not be read. Put that right first: {'; '.join(self.host.gaps)}"
            )
        if absent := sorted(wanted.keys() - self.ports.keys()):
            raise Declined(f"The host has no port {absent[0]}. Discover it again.")
        self.wanted = dict(sorted(wanted.items()))
        self.needs = physical_needs(self.host, self.wanted)
        for nic in (self.host.nics[name] for name in self.needs):
            if isinstance(nic.qos, bool) and nic.store is None:
                raise Declined(f"The DCB settings of {nic.name} could not be read. Enable it and read again.")
        # What adapters run that they were not told to, until a step is known to end it.
        told = in_force(self.host, {})
        self.observed = {
            port.name: {field: getattr(port.in_force, field) for field in (*DCB_FIELDS, "willing")}
            for port in state.ports
            if port.kind != "vnic" and (port.in_force.willing is True or port.in_force != told[port.name])
        }
        self.steps: list[Step] = []

    def plan(self) -> DevicePlan:
        host_wide = self._set_qos()
        for name, need in self.needs.items():
            self._set_adapter(name, need)
            self._set_roce_mode(name, need)
        for name, wanted in self.wanted.items():
            if name not in self.needs:
                self._set_adapter(name, wanted)
        limits = self._limits()
        if self.steps:
            self._require_ownership(host_wide=host_wide)
        return DevicePlan(steps=tuple(self.steps), limits=limits)

    def _set_qos(self) -> bool:
        qos = QosEdits(self.host)
        qos.reach(self.wanted, self.needs, [name for name, seen in self.observed.items() if seen["willing"]])
        if not qos.edits:
            return False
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
        retold = [name for name in touched if after[name].replace(**_dcb_of(before[name])) != after[name]]
        released = [
            name for name in self.needs if qos.host.store_of(name).willing != self.host.store_of(name).willing
        ]
        self.host = qos.host
        self._forget(retold + released)
        self._add(Step(title="Set the host's QoS", edits=tuple(qos.edits)), touched)
        return True

    def _set_adapter(self, name: str, wanted: Wanted) -> None:
        adapter = AdapterEdits(self.host.nics[name])
        adapter.reach(wanted, carries_management=self.ports[name].carries_management)
        if not adapter.edits and not self._awaits_restart(name, wanted):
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
        step = Step(
            title=f"Set and restart {name}"
            if adapter.edits
            else f"Restart {name} to put its settings in force",
            edits=tuple(adapter.edits),
            closing=(f"Restart-NetAdapter -Name {exactly(name)} -Confirm:$false",),
            impact=Impact.LINK_FLAP,
        )
        self._add(step, together)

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

    def _restart(self, names: Iterable[str]) -> None:
        names = list(names)
        for name in names:
            self.host = self.host.with_nic(restarted(self.host.nics[name]))
        self._forget(names)
        told = in_force(self.host, {})
        for name in names:
            if told[name].willing is True and name not in self.observed and not self.host.nics[name].vnic:
                self.observed[name] = {**_dcb_of(self.ports[name].in_force), "willing": True}

    def _follows_peer(self, name: str) -> bool:
        nic, seen = self.host.nics[name], self.observed.get(name, {})
        bit = self.host.store_of(name).willing and (
            self.host.store_of(None).willing or bool(seen.get("willing"))
        )
        return nic.qos is True and (bit or nic.firmware_in_charge)

    def _forget(self, names: Iterable[str]) -> None:
        for name in names:
            if not self._follows_peer(name):
                self.observed.pop(name, None)

    def _add(self, step: Step, ports: Iterable[str]) -> None:
        """Give a step the effects of whatever has been done to `host` since the last one."""
        ports = {each for name in ports for each in (name, *(nic.name for nic in self.host.above(name)))}
        running, stored = in_force(self.host, self.observed), configured(self.host)
        effects = []
        for port in predict(self.state, self.steps).ports:
            old, new = port.in_force, running[port.name]
            # A value that a port already had from its peer becomes its own, though it stays the same.
            changed = [
                field
                for field, value in new
                if value != getattr(old, field)
                or getattr(port.as_configured, field) != value == getattr(stored[port.name], field)
            ]
            if changed:
                before, after = (
                    Settings(**{field: getattr(each, field) for field in changed}) for each in (old, new)
                )
                effects.append(Effect(port=port.name, changed=tuple(changed), before=before, after=after))
        ports.update(effect.port for effect in effects)
        self.steps.append(step.replace(ports=tuple(sorted(ports)), effects=tuple(effects)))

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

    def _require_ownership(self, *, host_wide: bool) -> None:
        for name in self.needs:
            if self.ports[name].owner == LBFO:
                raise Declined(
                    f"{name} is in an LBFO team, which cannot carry RDMA. Use a SET switch or no team."
                )
            if self.ports[name].kind == "infiniband":
                raise Declined(f"{name} is an InfiniBand port. Take it out of the network.")
        for intent in self.host.intents:
            theirs = [
                self.wanted[name]
                for port in intent.adapters
                for name in self.wanted
                if port in self.host.beneath(name)
            ]
            if theirs or (host_wide and intent.storage):
                raise Declined(atc_override(intent, theirs or list(self.wanted.values())))


def _dcb_of(settings: Settings) -> dict[str, object]:
    return {field: getattr(settings, field) for field in DCB_FIELDS}
