"""A switch port that faces an end which needs DCBX is made to advertise, on every platform that can."""

import pytest

from drivers.registry import DRIVERS
from lab.wire import StoragePort
from lossless.checks import evaluate
from lossless.goals import goals_by_device
from lossless.intent import Intent, Member, Network, Subnet
from lossless.presets import PRESETS
from lossless.snapshot import Link, Snapshot
from lossless.values import PortRef

SWITCHES = [name for name, driver in DRIVERS.items() if driver.can_write and driver.role == "switch"]
SILENT = {"sonic"}


@pytest.mark.parametrize(
    ("platform", "config"),
    [
        *((name, None) for name in SWITCHES),
        pytest.param("nxos", lambda text: text.replace("feature lldp\n", ""), id="nxos-without-lldp"),
        pytest.param("nxos", lambda text: text.replace("version 10.4(5)", "version 9.2(4)"), id="nxos-9.2"),
    ],
)
def test_the_array_learns_pfc_from_its_port_alone(lab, connect, platform, config):
    options = {}
    if config:
        factory = connect(lab.add(platform, "factory")).channel.run("show running-config | no-more").text
        options["config"] = config(factory)
        assert options["config"] != factory
    switch, array = lab.add(platform, "switch", **options), lab.add("flashsystem", "array")
    facing, other = switch.data_ports[:2]
    lab.cable(switch, facing, array, "node1/3")
    array.set_up_storage("node1/3", StoragePort(vlan=101, address="192.0.2.1/24"))
    refs = (("switch", facing), ("switch", other), ("array", "node1/3"))
    profile = PRESETS["s2d"]
    network = Network(
        name="A",
        profile=profile.name,
        subnets=(Subnet(vlan=101),),
        members=tuple(Member(device=device, port=port) for device, port in refs),
    )
    connections = {"switch": connect(switch), "array": connect(array)}

    def snapshot():
        return Snapshot(
            intent=Intent(profiles=(profile,), networks=(network,)),
            states={name: each.read() for name, each in connections.items()},
            links=(Link(a=PortRef(*refs[0]), b=PortRef(*refs[2])),),
        )

    start, configuration = snapshot(), switch.running()
    goals = goals_by_device(start.intent, start.states, start.links)
    assert [goals["switch"].ports[port].sends_dcbx for port in (facing, other)] == [True, None]
    plans = {
        name: each.driver.plan_goal(start.states[name], goals[name]) for name, each in connections.items()
    }
    for name, plan in plans.items():
        assert plan.refusals == ()
        connections[name].apply(plan.steps)

    found = {each.code: each for each in evaluate(snapshot()).findings if each.device == "array"}
    limited = "sends_dcbx" in {limit.setting for limit in plans["switch"].limits}
    learned = 3 in array.port_view("node1/3").pfc
    assert (learned, limited, "dcbx" in found) == (
        platform not in SILENT,
        platform in SILENT,
        platform in SILENT,
    )
    connections["switch"].undo(plans["switch"].steps)
    assert switch.running() == configuration
