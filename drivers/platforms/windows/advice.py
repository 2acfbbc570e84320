"""What to tell the operator where Windows cannot, or must not, be set as wanted."""

from collections.abc import Sequence

from drivers.platforms.windows.cmdlets import listed, literal
from drivers.platforms.windows.host import (
    ETHERNET_HEADER_BYTES,
    PAUSE_VALUES,
    TECHNOLOGY_VALUES,
    AtcIntent,
    Nic,
)
from lossless.state import Port
from lossless.wanted import Wanted

_DSCP = (
    "Windows marks SMB Direct with an 802.1p priority only: no QoS policy can give it a DSCP. "
    "Use an 802.1p profile on a tagged VLAN, or set DSCP with the adapter vendor's tool."
)
_ECN = "Windows has no setting for RoCE ECN or CNP marking. Check them with the adapter vendor's tool."
_NO_DCB = "The adapter's driver offers no Data Center Bridging."
_REASONS = {
    **dict.fromkeys(("trust", "dscp_map", "rdma_dscp"), _DSCP),
    **dict.fromkeys(("ecn", "cnp_dscp"), _ECN),
    **dict.fromkeys(("pfc_priorities", "ets_percent"), _NO_DCB),
    "mtu": "The adapter's driver does not offer this frame size (*JumboPacket).",
    "pause": "The adapter's driver does not offer this flow control setting (*FlowControl).",
    "transport": "The adapter does not offer this RDMA transport, or does not say which it speaks.",
    "rdma_priority": "The adapter has no RDMA.",
}


def why_not(setting: str, port: Port, nic: Nic, wanted: Wanted) -> str:
    if setting != "tagged_vlans":
        return _REASONS.get(setting, "Windows has no such setting.")
    if nic.under_switch:
        return "The port is under a virtual switch, whose vNICs hold the VLANs. Put its vNIC in the network."
    if port.carries_management:
        return "The port carries management, and Dropless never changes a management VLAN."
    if len(wanted.tagged_vlans or ()) > 1:
        return "A Windows port holds one VLAN. Give each network a vNIC of its own."
    return "The adapter's driver has no VlanID property."


def atc_override(intent: AtcIntent, wishes: Sequence[Wanted]) -> str:
    wanted = wishes[0]
    shares = wanted.ets_percent or {}
    qos = {
        "PriorityValue8021Action_SMB": wanted.rdma_priority,
        "BandwidthPercentage_SMB": shares.get(wanted.rdma_priority or 0),
        "PriorityValue8021Action_Cluster": wanted.cluster_priority,
        "BandwidthPercentage_Cluster": shares.get(wanted.cluster_priority or 0),
    }
    adapter = {
        "JumboPacket": wanted.mtu and wanted.mtu + ETHERNET_HEADER_BYTES,
        "FlowControl": next((code for code, name in PAUSE_VALUES.items() if name == wanted.pause), None),
        "NetworkDirectTechnology": next(
            (code for code, name in TECHNOLOGY_VALUES.items() if name == wanted.transport), None
        ),
    }
    command = f"Set-NetIntent -Name {literal(intent.name)}"
    for kind, values in (("QoSPolicy", qos if intent.storage else {}), ("AdapterProperty", adapter)):
        if arguments := "".join(f" -{name} {value}" for name, value in values.items() if value is not None):
            command += f" -{kind}Overrides (New-NetIntent{kind}Overrides{arguments})"
    vlans = list(dict.fromkeys(vlan for each in wishes for vlan in each.tagged_vlans or ()))
    if intent.storage and len(vlans) == len(intent.adapters):
        command += f" -StorageVlans {listed(vlans)}"
    return (
        f"Network ATC manages these settings through the intent {intent.name}, and would put its own back. "
        f"Override them there, which changes every node of the cluster at once: {command}"
    )
