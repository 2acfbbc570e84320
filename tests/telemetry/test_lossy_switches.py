import pytest

from core.access import PORTAL
from inventory import intents
from inventory.models import Fabric
from lab import scenarios
from lossless.intent import Intent, Member, Network, Subnet
from lossless.presets import PRESETS
from telemetry import evaluator
from tests.support import api_for, enrol, person, run_jobs


@pytest.mark.parametrize("platform", ["cisco_smb", "snmp"])
@pytest.mark.parametrize("listed", [True, False], ids=["member", "found by LLDP"])
def test_a_lossless_path_across_a_read_only_switch_is_one_finding(db, lab, platform, listed):
    built = scenarios.single_sided(lab, platform, "linux", lossless=scenarios.DEMO_DESIGN)
    [side], profile, fabric = built.sides, PRESETS["s2d"], Fabric.objects.create(name="Site")
    enrol(fabric, built.devices)
    network = Network(
        name="A",
        profile=profile.name,
        subnets=[Subnet(cidr=side.subnet, vlan=side.vlan)],
        members=[
            Member(device=each.device, port=each.port)
            for each in (side.members if listed else side.host_ports)
        ],
    )
    intents.revise(PORTAL, fabric, Intent(profiles=(profile,), networks=(network,)))
    run_jobs()
    evaluator.evaluate(Fabric.objects.get())
    findings = api_for(person("vera", "viewer")).get("/api/v1/findings/?state=open").json()["results"]
    assert [
        (each["code"], each["severity"], each["affected"])
        for each in findings
        if each["device_name"] == "sw-a"
    ] == [("lossy_switch", "critical", ["h1", "h2"])]
    assert side.switch.writes == []
