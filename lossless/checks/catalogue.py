"""Every check, as pages and the manual explain it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Check:
    code: str
    title: str
    explanation: str
    uses_counters: bool = False


GROUPS: dict[str, tuple[Check, ...]] = {
    "Devices and cables": (
        Check(
            "unreadable",
            "Device readable",
            "Nothing is known about a device that could not be read, so whatever depends on it is not "
            "checked. Links to it that are down are part of this one finding.",
        ),
        Check(
            "port_missing",
            "Member port exists",
            "A network names a port that its device no longer reports. A card may have failed, or the port "
            "was renamed.",
        ),
        Check(
            "link_down",
            "Link up",
            "A member port is down or shut down. The two ends of a cable give one finding.",
        ),
        Check(
            "cable_unknown",
            "Cable known",
            "A member port has link, but neither LLDP nor an entered cable says where it leads. Its path "
            "cannot be checked, and a change cannot count on it.",
        ),
        Check(
            "miscabled",
            "Cabled to its own network",
            "A host or target port is cabled to a port of another network, as happens when two cables are "
            "swapped.",
        ),
        Check(
            "cable_plan",
            "Cabled as planned",
            "LLDP shows a cable somewhere other than where the cable plan has it.",
        ),
        Check(
            "single_switch",
            "No single switch",
            "All storage ports of a host or target lead to one switch, in a fabric where at least half have "
            "two.",
        ),
        Check(
            "vnic_unpinned",
            "Storage vNICs pinned",
            "A vNIC that may use several physical ports takes whichever the team picks. Both sides can end "
            "up on one cable.",
        ),
        Check(
            "no_path",
            "Network connected",
            "Some members of a network cannot reach the others, and no other finding says why. Usually a "
            "link between switches lacks the VLAN.",
        ),
    ),
    "Settings along the path": (
        Check(
            "unmanaged_hop",
            "Every hop is a member",
            "Storage crosses a port that belongs to no network with this profile, such as a peer link. The "
            "port is judged against the profile all the same, and the finding is as severe as what is wrong "
            "with it.",
        ),
        Check(
            "lossy_switch",
            "Switches can be lossless",
            "Storage crosses a switch that lacks the flow control the profile depends on, or a read-only "
            "switch on which it cannot be confirmed.",
        ),
        Check(
            "vlan",
            "VLAN carried",
            "A member port does not carry the network's VLAN in the way the network says, tagged or "
            "untagged.",
        ),
        Check(
            "untagged",
            "Priority survives",
            "802.1p travels in the VLAN tag. On a link where storage is untagged or routed, it arrives "
            "without a priority and joins the lossy class.",
        ),
        Check(
            "mtu",
            "MTU",
            "A switch port must pass at least the profile's MTU, and its no-drop class the largest RDMA "
            "packet. Too small a hop is critical when two ends would send more: ping and login work while "
            "large I/O stalls. A small host only lowers the RDMA packet size.",
        ),
        Check(
            "marking",
            "Storage marked",
            "A host or target must mark RDMA as the profile says. One that has no such control is judged by "
            "where its real marking lands on each switch.",
        ),
        Check(
            "trust",
            "Trust",
            "A port must read the field that the fabric marks, 802.1p or DSCP. Otherwise it files storage "
            "under another priority, with no error anywhere.",
        ),
        Check(
            "priority_map",
            "Marking mapped",
            "Each port must map the profile's markings to their priorities. Factory maps differ, and some "
            "send DSCP 26 to a lossy queue.",
        ),
        Check(
            "pfc",
            "PFC",
            "Every port on the path must pause the storage priority, and no other. One hop without it drops "
            "frames under load.",
        ),
        Check(
            "pfc_not_running",
            "PFC running",
            "PFC is configured or left to negotiation, but is off in practice. A common cause is two LLDP "
            "speakers on a host: its operating system and its card's firmware.",
        ),
        Check(
            "global_pause",
            "Global pause",
            "In a global pause design, every port must send and obey pauses. In other RoCE designs it must "
            "be off, because it stops every class at once.",
        ),
        Check(
            "ets",
            "ETS",
            "Each class needs a queue of its own and the profile's share of the link, or other traffic can "
            "crowd it out.",
        ),
        Check(
            "ecn",
            "ECN",
            "ECN slows senders before pauses are needed. Its absence is critical in a design with no other "
            "flow control. Thresholds that merely differ are drift.",
        ),
        Check(
            "cnp",
            "Congestion notifications",
            "Notifications must carry the profile's DSCP and use a strict priority, or they wait in the "
            "queue that they are meant to shorten.",
        ),
        Check(
            "watchdog",
            "PFC watchdog",
            "The watchdog discards a queue that stays paused, so that one stuck receiver cannot stall the "
            "fabric.",
        ),
        Check(
            "willing",
            "Hosts not willing",
            "A willing host runs the PFC and ETS that its switch advertises, whatever its own configuration "
            "says. Setting the host again does not help.",
        ),
        Check(
            "dcbx",
            "DCBX towards arrays",
            "A willing target learns PFC from its switch, which must therefore advertise it.",
        ),
        Check(
            "cluster_fallback",
            "Cluster keeps RDMA",
            "vSAN uses RDMA only while every host has IEEE DCBX and PFC on priority 3. One port without "
            "them, or a RoCE profile with another priority, puts the whole cluster on TCP.",
        ),
        Check(
            "other_owner",
            "One owner",
            "A port's DCB settings are wrong, and another program manages them. It would undo a direct "
            "change.",
        ),
        Check(
            "mlag",
            "MLAG halves agree",
            "The two halves of an MLAG differ, so only the flows that hash to one switch suffer.",
        ),
        Check(
            "transport",
            "RDMA transport",
            "Ends must speak the profile's transport. RoCE v1, RoCE v2 and iWARP cannot talk to each other, "
            "and RoCE v1 cannot cross a router.",
        ),
        Check(
            "unsaved",
            "Settings saved",
            "A setting is right now, but the device will start without it.",
        ),
        Check(
            "reboot_pending",
            "No reboot pending",
            "The device holds changes that are not yet in force.",
        ),
        Check(
            "drift",
            "Drift",
            "A setting differs from the profile in a way that no other check reports.",
        ),
    ),
    "Hardware and addresses": (
        Check(
            "address",
            "Addresses",
            "Each host and target port needs an address in one of its network's subnets, with that prefix "
            "length and on that VLAN.",
        ),
        Check(
            "duplicate",
            "No duplicates",
            "Two devices have the same storage address or MAC, or one device was added twice.",
        ),
        Check(
            "speed",
            "Link speed",
            "A port is slower than most on the same model of card or in the same LAG, or carries RDMA below "
            "10 Gb/s.",
        ),
        Check(
            "fec",
            "FEC",
            "A link runs without forward error correction while most of its speed have it.",
        ),
        Check(
            "versions",
            "Firmware and drivers",
            "A card's firmware or driver differs from that of most cards of its model. Versions are "
            "compared as numbers, and never across models.",
        ),
        Check(
            "storage_health",
            "Storage healthy",
            "The device itself reports that its storage is degraded.",
        ),
    ),
    "A platform's own rules": (
        Check(
            "host_setup",
            "Host suits RDMA",
            "The operating system is too old, or runs in a virtual machine that cannot set PFC and ETS.",
        ),
        Check(
            "adapter_setup",
            "Adapter suits RDMA",
            "A driver is older than the platform's vendor asks for, has complained of its firmware, or runs "
            "with an offload that it should not.",
        ),
        Check(
            "teaming",
            "Teaming",
            "A team under storage is of a kind that passes no RDMA, has unlike members or an unsuitable "
            "policy, or has members that keep an IP binding or a VLAN of their own.",
        ),
        Check(
            "sr_iov",
            "SR-IOV",
            "A virtual switch is set for SR-IOV that the host or its adapters do not provide.",
        ),
        Check(
            "smb",
            "SMB Direct",
            "The SMB server cannot use RDMA on a port, RDMA is on for management, or live migration may "
            "take storage's whole share. Signing and encryption are only noted: never turn them off to pass.",
        ),
    ),
    "Attachments": (
        Check(
            "paths",
            "Expected paths live",
            "An attached host needs a live login to each of the target's addresses in the attachment's "
            "networks. A host that gave up on a path during a long outage does not return to it. Until it is "
            "reconnected, a change that would disturb its remaining paths is refused.",
        ),
        Check(
            "login_unsaved",
            "Logins survive a reboot",
            "An attachment's login is there now, but nothing makes it again when the host starts.",
        ),
        Check(
            "duplicate_initiator",
            "Initiator names unique",
            "Two hosts have the same NQN or IQN, so a target takes them for one. Critical once either is "
            "attached.",
        ),
        Check(
            "two_protocols",
            "One protocol for a volume",
            "A host is logged in to one target over both NVMe and SCSI, and so sees its volumes twice. It "
            "passes if the target maps different volumes to each, or StorNext lists only NVMe disks.",
        ),
        Check(
            "target_left_out",
            "Target ports are members",
            "A target has a portal in a lossless network's subnet, on a port that is in no network. Critical "
            "once a host logs in to it.",
        ),
        Check(
            "portal_inactive",
            "Portals active",
            "A target's member port has link and an address, but accepts no logins there.",
        ),
    ),
    "Design risks": (
        Check(
            "headroom",
            "Headroom",
            "After a pause, frames keep arriving for a round trip. A port fails with less headroom than its "
            "cable's contents and one packet. The worst-case figure is given only as advice, since vendors "
            "ship less.",
        ),
        Check(
            "ecn_threshold",
            "ECN before PFC",
            "With every lossless port congested, the switch would pause before a queue reaches the ECN "
            "threshold. This is a worst case, and applies only where the snapshot gives the switch's buffer "
            "size.",
        ),
        Check(
            "rdma_mtu",
            "RDMA path MTU",
            "RoCE sends payloads of 256 to 4,096 bytes, in powers of two, plus 96 bytes of headers. An MTU "
            "such as 4,096 just misses a size and halves the payload.",
        ),
        Check(
            "deadlock",
            "Deadlock risk",
            "Lossless links whose buffers wait on each other in a ring can stop for good. Routing is taken "
            "to use every shortest path, with all links up and with any one routed link down. A ring is a "
            "risk, not a certainty. A bridged loop is not checked, because spanning tree is not read.",
        ),
    ),
    "Counters": (
        Check(
            "link_errors",
            "Damaged frames",
            "CRC or uncorrected FEC errors, from 0.1 a second and critical from 10. Errors that a "
            "cut-through switch only passed on are traced to the cable that caused them.",
            uses_counters=True,
        ),
        Check(
            "flapping",
            "Steady links",
            "A link changed state three times or more in one polling interval.",
            uses_counters=True,
        ),
        Check(
            "pause_storm",
            "Pause storms",
            "A port is paused half of the time, or gets enough pauses for that while sending under 5% of "
            "its speed. The pauses are followed to the receiver that starts them, and the rest are listed "
            "as victims. Pauses with healthy throughput are PFC at work.",
            uses_counters=True,
        ),
        Check(
            "wrong_class",
            "Storage in its class",
            "Byte counters show under a tenth of the storage traffic on the storage priority, although the "
            "settings look right. Needs 1 MB/s of traffic.",
            uses_counters=True,
        ),
        Check(
            "lossless_drops",
            "No lossless drops",
            "A port drops frames of the lossless class, and no other finding says why.",
            uses_counters=True,
        ),
        Check(
            "watchdog_fired",
            "Watchdog quiet",
            "The PFC watchdog discarded traffic to end a stall.",
            uses_counters=True,
        ),
        Check(
            "ecn_not_marking",
            "ECN marking",
            "A switch sends 100 pauses a second or more and marks nothing, so PFC acts before ECN.",
            uses_counters=True,
        ),
        Check(
            "dcqcn",
            "Senders react",
            "A card receives ECN marks and sends no congestion notifications, or sends them and no sender "
            "reacts.",
            uses_counters=True,
        ),
        Check(
            "retransmissions",
            "RDMA retransmissions",
            "A card resends one packet a second or more (100 in a design that tolerates loss), and no other "
            "finding says why.",
            uses_counters=True,
        ),
    ),
}

CHECKS: dict[str, Check] = {check.code: check for group in GROUPS.values() for check in group}
