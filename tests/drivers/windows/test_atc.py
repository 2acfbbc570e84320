import re

import pytest

from drivers.platforms.windows import DRIVER, queries
from lab.platforms.windows.atc import APPLY_SECONDS
from lab.platforms.windows.machine import Cluster
from lossless.readback import net_moves, unmet
from lossless.state import Address
from lossless.steps import Impact
from tests.drivers.windows.conftest import lines

LABEL = "Network ATC intent storage"
SET = "Set-NetIntent -Name 'storage'"
VNICS = {"smb1": "p1", "smb2": "p2"}


@pytest.fixture
def managed(add_host):
    def managed(**options):
        host = add_host(ready=True, **options)
        return host, host.add_intent("storage")

    return managed


def test_a_share_is_overridden_beside_the_overrides_that_were_there(managed, plan_for, want):
    host, intent = managed(cluster=Cluster({"h1": "Up"}))
    intent.qos["NetDirectPortMatchCondition"] = 445
    (step,) = plan_for(host, want("p1", "p2", ets_percent={3: 60, 7: 2})).steps
    call = f"{SET} -ClusterName 'cluster' -QoSPolicyOverrides (New-NetIntentQoSPolicyOverrides"
    assert lines(step, step.inverse()) == [
        f"{call} -BandwidthPercentage_SMB 60 -NetDirectPortMatchCondition 445)",
        f"{call} -NetDirectPortMatchCondition 445)",
    ]
    assert (step.impact, step.spans) == (Impact.NONE, ("h1",))


@pytest.mark.parametrize("vnics", [None, VNICS])
@pytest.mark.parametrize(
    "changes",
    [
        {"rdma_priority": 4, "pfc_priorities": (4,), "ets_percent": {4: 55, 7: 2}},
        {"cluster_priority": 5, "ets_percent": {3: 50, 5: 3}},
        {"mtu": 4074, "transport": "roce_v1", "pause": "both"},
        {"tagged_vlans": (20,)},
    ],
)
def test_overrides_take_their_time_do_as_predicted_and_are_undone(
    lab, managed, connect, want, vnics, changes
):
    host, _ = managed(vnics=vnics)
    start, connection = host.running(), connect(host)
    wanted = want(*([f"vEthernet ({name})" for name in vnics] if vnics else ["p1", "p2"]), **changes)
    (step,) = DRIVER.plan(connection.read(), wanted).steps
    assert step.impact == (Impact.NONE if "ets_percent" in changes else Impact.LINK_FLAP)
    connection.run(step)
    assert connection.read().storage.details[LABEL] == "not yet applied on h1"
    assert [each.edits for each in DRIVER.plan(connection.read(), wanted).steps] == [()]
    lab.world.clock.advance(APPLY_SECONDS)
    state = connection.read()
    assert (unmet(state, net_moves([step])), DRIVER.plan(state, wanted).steps) == ([], ())
    connection.undo([step])
    lab.world.clock.advance(APPLY_SECONDS)
    assert (unmet(connection.read(), net_moves([step.inverse()])), host.running()) == ([], start)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"pfc_priorities": ()}, "has no override that gives this: PFC."),
        ({"ets_percent": {3: 50, 7: 2, 1: 10}}, "has no override that gives this: ETS"),
        ({"addresses": (Address(cidr="10.9.0.1/24", vlan=711),)}, "Network ATC assigns its addresses"),
    ],
)
def test_what_has_no_override_is_declined(managed, plan_for, want, changes, reason):
    (refusal,) = plan_for(managed()[0], want("p1", **changes)).refusals
    assert reason in refusal


def test_a_host_that_has_drifted_from_its_overrides_is_left_to_network_atc(managed, plan_for, want):
    host, intent = managed()
    intent.qos["BandwidthPercentage_SMB"] = 60
    (refusal,) = plan_for(host, want("p1", ets_percent={3: 60, 7: 2})).refusals
    assert "every 15 minutes" in refusal


def test_failed_beside_completed_is_a_failure(managed, read_edited, want, captures):
    blocks = (captures / "windows/Get-NetIntentStatus-failed.txt").read_text().strip().split("\n\n")
    rows = [dict(re.findall(r"(\w+) +: (.*)", block)) | {"IntentName": "storage"} for block in blocks]
    state = read_edited(managed()[0], lambda document: document["intentStatus"].update(rows=rows))
    assert DRIVER.plan(state, want("p1", mtu=4200)).refusals == (
        f"The {LABEL} has failed on hcihost01 (PhysicalAdapterNotFound), hcihost02 (PhysicalAdapterNotFound). "
        "Put that right first.",
    )


def test_a_node_that_reports_no_status_has_not_applied_the_intent(managed, connect):
    host, _ = managed(cluster=Cluster({"h1": "Up", "H2": "Up"}))
    assert connect(host).read().storage.details[LABEL] == "not yet applied on h2"


def test_every_override_in_the_reference_is_read(reference):
    for kind, paths in (("QoSPolicy", queries.QOS_OVERRIDES), ("AdapterProperty", queries.ADAPTER_OVERRIDES)):
        offered = reference[f"New-NetIntent{kind}Overrides"]["parameters"]
        assert {path.partition(".")[2] for path in paths} == set(offered)
