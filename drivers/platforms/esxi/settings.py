"""A port's settings, from the host's model and the QoS of the port's uplink."""

from drivers.platforms.esxi.model import Host
from lossless.state import Pause, Settings
from lossless.values import UNSUPPORTED, known

# What module parameters decide, for every port of their driver at once.
AT_BOOT = ("pfc_priorities", "trust", "rdma_priority", "rdma_dscp", "ecn")
PAUSE_MODES: dict[tuple[bool, bool], Pause] = {
    (False, False): "off",
    (True, False): "receive",
    (False, True): "send",
    (True, True): "both",
}
_ABSENT = dict.fromkeys(
    (
        "lossless_mtu", "queue_map", "ets_percent", "strict_priorities", "watchdog", "headroom_bytes",
        "willing", "sends_dcbx", "cnp_dscp", "cluster_priority",
    ),
    UNSUPPORTED,
)  # fmt: skip


def settings_of(host: Host, port: str, qos: Settings) -> Settings:
    wire = host.wires_of(port)[0]
    nic, switch, vmks = host.nics[wire], host.switch_of(wire), host.vmks_of(port)
    vlans = [host.vlan_of(name) for name in vmks]
    return qos.replace(
        **_ABSENT,
        mtu=min([host.switches[switch].mtu if switch else nic.mtu, *(host.vmks[name].mtu for name in vmks)]),
        tagged_vlans=None if None in vlans else tuple(sorted({vlan for vlan in vlans if vlan})),
        untagged_vlan=0,
        pause="off" if known(qos.pfc_priorities) else nic.pause and PAUSE_MODES[nic.pause],
        transport=nic.transport,
    )
