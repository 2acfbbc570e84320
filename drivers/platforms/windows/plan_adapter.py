"""The edits to one adapter that wait for it to restart."""

from drivers.platforms.windows.cmdlets import edit, exactly, literal
from drivers.platforms.windows.host import (
    DCBX_MODE,
    JUMBO,
    PAUSE,
    PAUSE_VALUES,
    TECHNOLOGY,
    TECHNOLOGY_VALUES,
    VLAN,
    Nic,
    Vnic,
)
from drivers.platforms.windows.needs import uses_dcb
from lossless.steps import Edit
from lossless.wanted import Wanted

_PAUSE_CODES: dict[object, str] = {name: value for value, name in PAUSE_VALUES.items()}
_TECHNOLOGY_CODES: dict[object, str] = {name: value for value, name in TECHNOLOGY_VALUES.items()}


class AdapterEdits:
    """Collects edits, keeping `nic` as they would leave it. What the driver would refuse is left out."""

    def __init__(self, nic: Nic) -> None:
        self.nic = nic
        self.edits: list[Edit] = []

    def reach(self, wanted: Wanted, *, carries_management: bool) -> None:
        nic = self.nic
        if wanted.mtu:
            self._set(JUMBO, str(wanted.mtu + nic.header_bytes))
        # A port under a virtual switch stays untagged, and its vNICs hold the VLANs.
        if (
            wanted.tagged_vlans
            and len(wanted.tagged_vlans) == 1
            and not (carries_management or nic.under_switch)
        ):
            if nic.vnic:
                self._set_vnic_vlan(nic.vnic, wanted.tagged_vlans[0])
            else:
                self._set(VLAN, str(wanted.tagged_vlans[0]))
        self._set(PAUSE, _PAUSE_CODES.get(wanted.pause))
        self._set(TECHNOLOGY, _TECHNOLOGY_CODES.get(wanted.transport))
        if wanted.willing is False and (nic.qos is True or uses_dcb(wanted)):
            self._set(DCBX_MODE, nic.host_in_charge)
        if wanted.transport and nic.rdma is False and self._could_speak(wanted):
            self._enable("Rdma")
            # Without a keyword, a card says what it speaks only once RDMA is on. The read-back will tell.
            assumed = None if nic.keyword(TECHNOLOGY) else nic.fixed_transport or wanted.transport
            self.nic = self.nic.replace(rdma=True, fixed_transport=assumed)
        if uses_dcb(wanted) and nic.qos is False:
            self._enable("Qos")
            self.nic = self.nic.replace(qos=True)

    def _could_speak(self, wanted: Wanted) -> bool:
        if keyword := self.nic.keyword(TECHNOLOGY):
            return TECHNOLOGY_VALUES.get(keyword.value) == wanted.transport
        if self.nic.fixed_transport:
            return self.nic.fixed_transport == wanted.transport
        return not (self.nic.driver.startswith("mlx") and wanted.transport == "iwarp")

    def _set(self, name: str, value: str | None) -> None:
        keyword = self.nic.keyword(name)
        if keyword is None or value in (None, keyword.value) or not keyword.allows(str(value)):
            return
        # The reference leaves a keyword's "*" unescaped. That is a wildcard, so it must match no other.
        alike = sum(other.endswith(name.lstrip("*")) for other in self.nic.keywords or ()) > 1
        spelt = exactly(keyword.name) if alike else literal(keyword.name)
        which = f"-Name {exactly(self.nic.name)} -RegistryKeyword {spelt}"
        call = f"Set-NetAdapterAdvancedProperty {which} -RegistryValue"
        self.edits.append(
            edit(f"{call} {literal(str(value))} -NoRestart", f"{call} {literal(keyword.value)} -NoRestart")
        )
        self.nic = self.nic.with_keyword(name, str(value))

    def _enable(self, feature: str) -> None:
        rest = f"-NetAdapter{feature} -Name {exactly(self.nic.name)} -NoRestart"
        self.edits.append(edit(f"Enable{rest}", f"Disable{rest}"))

    def _set_vnic_vlan(self, vnic: Vnic, vlan: int) -> None:
        def call(number: int) -> str:
            which = f"-ManagementOS -VMNetworkAdapterName {exactly(vnic.name)}"
            if vnic.vlan_is_isolation_id:
                return f"Set-VMNetworkAdapterIsolation {which} -DefaultIsolationID {number}"
            return (
                f"Set-VMNetworkAdapterVlan {which} {f'-Access -VlanId {number}' if number else '-Untagged'}"
            )

        if vlan != vnic.vlan:
            self.edits.append(edit(call(vlan), call(vnic.vlan)))
            self.nic = self.nic.replace(vnic=vnic.replace(vlan=vlan))
