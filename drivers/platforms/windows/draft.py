"""A host as the steps so far would leave it, from which each new step gets its effects."""

from collections.abc import Iterable

from drivers.platforms.windows.host import Host
from drivers.platforms.windows.settings import DCB_FIELDS, addresses_of, configured, in_force, restarted
from lossless.state import Settings, State
from lossless.steps import AddressEffect, Effect, Step, predict


class Draft:
    def __init__(self, state: State, host: Host) -> None:
        self.state = state
        self.ports = state.port_by_name
        self.host = host
        # What adapters run that they were not told to, until a step is known to end it.
        told = in_force(self.host, {})
        self.observed = {
            port.name: {field: getattr(port.in_force, field) for field in (*DCB_FIELDS, "willing")}
            for port in state.ports
            if port.kind != "vnic" and (port.in_force.willing is True or port.in_force != told[port.name])
        }
        self.steps: list[Step] = []

    def _restart(self, names: Iterable[str]) -> None:
        names = list(names)
        for name in names:
            self.host = self.host.with_nic(restarted(self.host.nics[name]))
        self._forget(names)
        told = in_force(self.host, {})
        for name in names:
            if told[name].willing is True and name not in self.observed and not self.host.nics[name].vnic:
                self.observed[name] = {**dcb_of(self.ports[name].in_force), "willing": True}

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
        pinning = any(each.pin_effects for each in (*self.steps, step))
        effects, moved = [], []
        for port in predict(self.state, self.steps).ports:
            old, new = port.in_force, running[port.name]
            # A value that a port already had from its peer becomes its own, though it stays the same.
            changed = [
                field
                for field, value in new
                if value != getattr(old, field)
                or getattr(port.as_configured, field) != value == getattr(stored[port.name], field)
            ]
            nic = self.host.nics[port.name]
            # While vNICs move, the VLANs on a team's port depend on which side happens to go first.
            if pinning and nic.under_switch and "tagged_vlans" in changed:
                changed.remove("tagged_vlans")
            if (addresses := addresses_of(nic, new)) != port.addresses:
                moved.append(AddressEffect(port=port.name, before=port.addresses, after=addresses))
            if changed:
                before, after = (
                    Settings(**{field: getattr(each, field) for field in changed}) for each in (old, new)
                )
                effects.append(Effect(port=port.name, changed=tuple(changed), before=before, after=after))
        ports.update(effect.port for effect in effects)
        self.steps.append(
            step.replace(ports=tuple(sorted(ports)), effects=tuple(effects), address_effects=tuple(moved))
        )


def dcb_of(settings: Settings) -> dict[str, object]:
    return {field: getattr(settings, field) for field in DCB_FIELDS}
