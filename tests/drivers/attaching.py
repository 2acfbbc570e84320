"""A Linux host and an nvmet target on two sides, for tests that drive the host's driver by hand."""

from dataclasses import replace

from lab import scenarios
from lab.platforms.nvmet.target import SUBSYSTEM, NvmetTarget
from lossless.goals import Goal, WantedAttachment, WantedLogin
from lossless.intent import Attachment

PORTALS = ["192.0.2.12", "198.51.100.12"]
IQN = "iqn.2024-01.com.example:volumes"


class TwoWayTarget(NvmetTarget):
    """Serves its volume over SCSI too."""

    def portals(self):
        nvme = super().portals()
        scsi = {"protocols": ("iser", "iscsi"), "name": IQN, "hosts": {"*": ("volume",)}}
        return [*nvme, *(replace(each, **scsi) for each in nvme if each.protocols == ("nvme_tcp",))]


def host_and_target(lab, *, admitted=True, **options):
    switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    host, target = lab.add("linux", "h1", **options), lab.add(TwoWayTarget, "t1")
    built = scenarios.connect(lab, switches, [host, target], lossless=scenarios.Lossless())
    if admitted:
        target.allow(host.initiator.nqn)
    return built, host, target


def goal_for(host, protocol="nvme_rdma", *, named=True, **attachment):
    name = SUBSYSTEM if protocol.startswith("nvme") else IQN
    logins = [
        WantedLogin(
            protocol=protocol,
            target="t1",
            controller="t1",
            address=address,
            target_name=name if named else None,
            port=port,
            source_address=address.replace(".12", ".11"),
            vlan=vlan,
        )
        for address, port, vlan in zip(PORTALS, host.data_ports, (101, 102), strict=True)
    ]
    wanted = Attachment(host="h1", target="t1", protocol=protocol, networks=("A", "B"), **attachment)
    nqn = host.system.nqn if host.platform == "esxi" else host.initiator.nqn
    return Goal(attachments=(WantedAttachment(attachment=wanted, initiator=nqn, logins=logins),))
