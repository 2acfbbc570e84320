"""A lab fabric that the portal manages, driven through the API as its people would."""

from itertools import groupby

from inventory import designs, intents
from inventory.models import Fabric, Network, Port, Profile
from tests import support

HALF = [
    {"purpose": "storage", "priority": 3, "percent": 50},
    {"purpose": "default", "priority": 0, "percent": 50},
]


def share(percent):
    return {"classes": [HALF[0] | {"percent": percent}, HALF[1] | {"percent": 100 - percent}]}


def sixty(site):
    """A proposal to give storage 60%."""
    return {"intent": site.intent(**share(60))}


class Site:
    def __init__(self, lab, built, *, devices=None, profile=None, soak_seconds=10, name="fabric"):
        self.lab, self.built = lab, built
        self.fabric = Fabric.objects.create(name=name, changes_enabled=True, soak_seconds=soak_seconds)
        self.people = {
            role: support.person(f"{name}-{role}", role, self.fabric) for role in ("operator", "approver")
        }
        self.operator, self.approver = (support.api_for(actor) for actor in self.people.values())
        self.devices = support.enrol(self.fabric, devices or built.devices)
        design = {"fabric": self.fabric, "preset": "s2d", "classes": HALF, "mtu": built.mtu} | (profile or {})
        self.profile = designs.save_profile(self.people["operator"], Profile(), design)
        for side in built.sides:
            network = {
                "fabric": self.fabric,
                "name": side.name,
                "side": side.name,
                "profile": self.profile,
                "subnets": [{"cidr": side.subnet, "vlan": side.vlan, "tagged": built.tagged}],
                "ports": [self.port(*end) for end in side.members],
            }
            designs.save_network(self.people["operator"], Network(), network)
        support.run_jobs()

    def port(self, device, name):
        return Port.objects.get(device=self.devices[device], name=name)

    def intent(self, **profile):
        """The current intent, with some of its profile's fields replaced."""
        document = intents.current(self.fabric).model_dump(mode="json")
        document["profiles"][0] |= profile
        return document

    def get(self, change):
        return self.operator.get(f"/api/v1/changes/{change['id']}/").json()

    def plan(self, **body):
        reply = self.operator.post("/api/v1/changes/", {"fabric": self.fabric.pk, **body})
        assert reply.status_code == 201, reply.content
        support.run_jobs()
        return self.get(reply.json())

    def post(self, change, verb, **body):
        client = self.approver if verb == "approve" else self.operator
        return client.post(f"/api/v1/changes/{change['id']}/{verb}/", body)

    def do(self, change, verb, **body):
        """Act, let the workers finish, and return the change that the action gave."""
        reply = self.post(change, verb, **body)
        assert reply.status_code < 300, reply.content
        support.run_jobs()
        return self.get(reply.json())

    def approved(self, **body):
        change = self.plan(**body)
        assert change["status"] == "planned", change["message"]
        return self.do(change, "approve")

    def run(self, **body):
        return self.do(self.approved(**body), "apply")

    def settle(self):
        """Make whatever first change is needed, such as a boot script, and forget that it was made."""
        if (first := self.plan())["status"] != "no_change":
            assert self.do(self.do(first, "approve"), "apply")["status"] == "applied"
        for device in self.built.devices:
            device.commands.clear()

    def share_of(self):
        """The storage share in the current intent."""
        return intents.current(self.fabric).profiles[0].traffic_class("storage").percent

    def written_to(self):
        """Device names in the order that they were written to, each once for every run of writes."""
        return [name for name, _ in groupby(command.device for command in self.writes())]

    def configurations(self):
        return {device.name: (device.running(), device.saved()) for device in self.built.devices}

    def writes(self):
        return [command for command in self.lab.commands if command.kind == "write"]
