"""Two Linux hosts logged in to an NVMe target over two Nexus switches, and a spare for one of those."""

from lab import scenarios
from lab.platforms.nvmet.target import SUBSYSTEM
from lab.platforms.nxos import starting
from lab.storage import Login
from lab.wire import Lossless

PORTALS = ["192.0.2.13", "198.51.100.13"]


class Rack:
    def __init__(self, lab):
        self.lab = lab
        self.old, self.side_b = (lab.add("nxos", name) for name in ("sw-a", "sw-b"))
        self.hosts, target = [lab.add("linux", name) for name in ("h1", "h2")], lab.add("nvmet", "t1")
        ends = [*self.hosts, target]
        self.devices = scenarios.connect(lab, [self.old, self.side_b], ends, lossless=Lossless()).devices
        self.old.configure("vlan 20", "interface Ethernet1/1", "description h1")
        # h1 retries a lost path for ever. h2 gives up at once, as it would after ten minutes.
        for host, patience in zip(self.hosts, (None, 0), strict=True):
            target.allow(host.initiator.nqn)
            for address, port in zip(PORTALS, host.data_ports, strict=True):
                login = {"address": address, "port": port, "loss_timeout_seconds": patience}
                with host.arranging():
                    host.initiator.connect(
                        Login(protocol="nvme_rdma", initiator=host.initiator.nqn, name=SUBSYSTEM, **login)
                    )
        newer = starting.factory("sw-a", 16).replace("10.4(5)", "10.5(3)")
        self.spare = lab.add("nxos", "spare", config=newer)
        self._hanging = dict(lab.world.network.cables["sw-a"])

    def die(self):
        self.lab.kill(self.old, power_off=True)

    def cable_spare(self, *, crossed=False):
        """Move the old switch's cables to the same ports of the spare, or with those of the hosts swapped."""
        cables, swap = (
            self.lab.world.network.cables,
            {"Ethernet1/1": "Ethernet1/2", "Ethernet1/2": "Ethernet1/1"},
        )
        with self.spare.arranging():
            for far in self._hanging.values():
                del cables[far.device][far.port]
            cables["sw-a"].clear()
            cables["spare"].clear()
        for port, far in self._hanging.items():
            socket = swap.get(port, port) if crossed else port
            self.lab.cable(self.spare, socket, self.lab.devices[far.device], far.port)

    def live_paths(self):
        return [self.lab.live_paths(host) for host in self.hosts]
