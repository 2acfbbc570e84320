"""A lab fabric whose storage share is changed through the API, and the lab's record of what was sent."""

from collections import Counter

from lab import scenarios
from portal.commands.demo_fabrics import described
from tests.provisioning.site import HALF, share


def small_fabric(lab):
    built = scenarios.dual_sided(lab, "nxos", "windows", lossless=True)
    profile = {"preset": "s2d", "name": "Design", "classes": HALF, "mtu": built.mtu}
    return described.fabric("Main", built.devices, profile=profile, networks=described.networks(built))


def settled(portal, change):
    busy = ("planning", "running")
    return portal.wait_for(
        f"changes/{change['id']}/",
        lambda now: now["status"] not in busy and "Being read." not in str(now["devices"]),
        seconds=150,
    )


def approved(portal, percent):
    intent = portal.api("GET", "fabrics/1/intent/")
    intent["profiles"][0] |= share(percent)
    change = settled(portal, portal.api("POST", "changes/", {"fabric": 1, "intent": intent}, role="operator"))
    assert change["status"] == "planned", change["message"]
    return portal.api("POST", f"changes/{change['id']}/approve/", role="approver")


def act(portal, change, verb):
    return portal.api("POST", f"changes/{change['id']}/{verb}/", role="operator")


def edits(lines):
    """Counts the lines that set a share. The others only enter a mode, which a resumed step does again."""
    return Counter((device, line.strip()) for device, line in lines if "percent" in line.lower())


def edits_planned(change):
    return edits((step["device_name"], line) for step in change["steps"] for line in step["commands"])


def edits_received(lab):
    return edits((each.device, each.line) for each in lab.commands if each.kind == "write")
