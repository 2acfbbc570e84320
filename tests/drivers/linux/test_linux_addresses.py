import pytest

from drivers.platforms.linux import DRIVER
from lab.wire import StoragePort
from lossless import readback
from lossless.state import Address
from lossless.wanted import Wanted

PORT = "ens1f0np0"


def wanting(cidr, vlan=101, port=PORT):
    return {port: Wanted(tagged_vlans=(vlan,) if vlan else None, addresses=(Address(cidr=cidr, vlan=vlan),))}


def addresses(connection):
    return [(each.cidr, each.vlan) for each in connection.read().port_by_name[PORT].addresses]


@pytest.mark.parametrize("vlan", [101, None])
def test_an_address_is_added_replaced_kept_across_a_reboot_and_undone(add_host, connect, vlan):
    connection, steps = connect(add_host()), []
    start = connection.read()
    for cidr in ("192.0.2.5/24", "192.0.2.6/24"):
        plan = DRIVER.plan(connection.read(), wanting(cidr, vlan))
        assert [step.kind for step in plan.steps] == ["configure", "save"]
        connection.apply(plan.steps)
        connection.reboot()
        state = connection.read()
        assert addresses(connection) == [(cidr, vlan)]
        assert (
            readback.unmet(state, readback.net_moves(plan.steps)),
            bool(plan.steps[0].address_effects),
        ) == ([], True)
        assert DRIVER.plan(state, wanting(cidr, vlan)).steps == ()
        steps += plan.steps
    # An intent that no longer names the address leaves it as it is.
    assert DRIVER.plan(state, {PORT: wanting(cidr, vlan)[PORT].replace(addresses=())}).steps == ()
    connection.undo(steps)
    assert connection.read() == start


def test_an_address_from_the_network_manager_is_removed_by_hand(add_host, connect):
    host = add_host()
    host.set_up_storage(PORT, StoragePort(vlan=101, address="192.0.2.5/24"))
    connection = connect(host)
    manual, *rest = DRIVER.plan(connection.read(), wanting("192.0.2.6/24")).steps
    assert (manual.kind, manual.title) == ("manual", f"Remove 192.0.2.5/24 from {PORT}.101")
    host.kernel.links[f"{PORT}.101"].addresses.clear()
    assert DRIVER.plan(connection.read(), wanting("192.0.2.6/24")).steps == tuple(rest)


@pytest.mark.parametrize(
    ("wanted", "reason"),
    [
        (wanting("203.0.113.77/24"), "is in the management subnet on eno1"),
        (wanting("192.0.2.6/24", None, "eno1"), "which carries management"),
        (wanting("198.51.100.5/24"), "ens1f1np1.102 already has 198.51.100.5"),
    ],
)
def test_management_and_other_ports_addresses_are_left_alone(add_host, connect, wanted, reason):
    host = add_host()
    host.set_up_storage("ens1f1np1", StoragePort(vlan=102, address="198.51.100.5/24"))
    plan = DRIVER.plan(connect(host).read(), wanted)
    assert plan.steps == ()
    assert reason in plan.refusals[0]
