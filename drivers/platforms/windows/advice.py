"""What to tell the operator where Windows cannot, or must not, be set as wanted."""

from drivers.platforms.windows.host import Nic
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
