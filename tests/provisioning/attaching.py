"""An F-Series and its hosts in the portal, and the attach wizard's answers for them."""

from lab.platforms.fseries.device import add_array
from tests import support
from tests.provisioning.site import Site

VOUCHED = {"qbsp": "2.3.1", "stornext": "7.2"} | dict.fromkeys(
    ("xcellis", "100gbe", "connectx", "pfc_arguments"), True
)
SIDES = (("192.0.2", 101, "s1p1"), ("198.51.100", 102, "s3p1"))
PORTALS = ["192.0.2.81", "192.0.2.82", "198.51.100.81", "198.51.100.82"]


class Built:
    """One switch a side, with each host and both controllers on it. Nothing is set up."""

    sides, mtu = (), 9000

    def __init__(self, lab, *, switch="nxos", hosts=("linux",), nvme=True):
        self.array = add_array(lab, "array", nvme=nvme)
        options = {"windows": {"initiators": ("starwind",)}}
        self.hosts = [lab.add(each, f"h{n}", **options.get(each, {})) for n, each in enumerate(hosts, 1)]
        self.switches = [lab.add(switch, name) for name in ("sw-a", "sw-b")]
        for index, (near, (*_, interface)) in enumerate(zip(self.switches, SIDES, strict=True)):
            fars = [(self.array, f"{controller}:{interface}") for controller in ("c1", "c2")]
            fars += [(host, host.data_ports[index]) for host in self.hosts]
            for port, far in zip(near.data_ports, fars, strict=False):
                lab.cable(near, port, *far)
        self.devices = (*self.switches, self.array, *self.hosts)


class ArraySite(Site):
    def __init__(self, lab, built):
        super().__init__(lab, built, soak_seconds=0)
        self.profile.fabric.revisions.all().delete()
        self.profile.delete()

    def answers(self, host="h1", *, number=11, tagged=True, **changes):
        paths = [
            {
                "host": {"port": port, "address": f"{subnet}.{number}/24"},
                "target": [
                    {"port": f"c{n}:{interface}", "address": f"{subnet}.8{n}/255.255.255.0"} for n in (1, 2)
                ],
                "vlan": vlan,
                "tagged": tagged,
            }
            for port, (subnet, vlan, interface) in zip(self.lab.devices[host].data_ports, SIDES, strict=False)
        ]
        ends = {"host": self.devices[host].pk, "target": self.devices[self.built.array.name].pk}
        design = {"protocol": "nvme_rdma", "profile": "pfc_pcp", "confirmed": VOUCHED}
        return {"fabric": self.fabric.pk, "paths": paths} | ends | design | changes

    def ask(self, answers):
        return self.operator.post("/api/v1/wizards/attach/", answers)

    def propose(self, answers):
        reply = self.ask(answers)
        assert reply.status_code == 201, reply.content
        support.run_jobs()
        return self.get(reply.json())

    def accept(self, change):
        """Approve, accepting whatever risks it names."""
        assert change["status"] == "planned", change["message"]
        return self.do(change, "approve", acknowledge=risks(change))

    def attach(self, *args, **changes):
        return self.do(self.accept(self.propose(self.answers(*args, **changes))), "apply")

    def live(self):
        """By host, each controller's live and expected paths."""
        results = self.operator.get("/api/v1/attachments/", {"fabric": self.fabric.pk}).json()["results"]
        return {
            each["host"]: {c["name"]: (c["live"], c["expected"]) for c in each["controllers"]}
            for each in results
        }

    def read_again(self):
        self.operator.post(f"/api/v1/fabrics/{self.fabric.pk}/discover/")
        support.run_jobs()

    def sent_to_array(self):
        return [f"{each.context}: {each.line}" for each in self.built.array.writes if each.outcome == "done"]


def risks(change):
    return [each["code"] for each in change["preview"]["acknowledgements"]]
