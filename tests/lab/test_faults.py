from lab.lab import Lab
from tests.lab.bench import configured, typed


def outcomes(switch):
    return [write.outcome for write in switch.writes]


def test_the_nth_write_is_rejected_and_reads_do_not_count(switch):
    fault = switch.faults.reject(3)
    assert configured(switch, "vlan 10", "show version", "vlan 20").startswith("ERROR: ")
    configured(switch, "vlan 30")
    assert (fault.line, outcomes(switch)) == ("vlan 20", ["done", "done", "rejected", "done", "done"])
    assert "vlan 1,10,30" in switch.running()


def test_every_write_can_be_rejected_from_some_line_on(switch):
    switch.faults.reject(2, forever=True)
    configured(switch, "vlan 10", "no vlan 10")
    switch.faults.clear()
    configured(switch)
    assert outcomes(switch) == ["done", "rejected", "rejected", "done"]


def test_an_ignored_line_looks_accepted_and_is_never_one_that_enters_a_mode(switch):
    before = switch.running()
    switch.faults.ignore()
    assert configured(switch, "interface Ethernet1/1", "mtu 9216") == ""
    assert (outcomes(switch), switch.running()) == (["done", "done", "ignored"], before)
    assert switch.writes[-1].context == "interface Ethernet1/1"


def test_a_callback_runs_before_its_line(switch):
    seen = []
    switch.faults.call(lambda: seen.append("vlan 1" in switch.running()), matching="^vlan")
    configured(switch, "vlan 10")
    assert (seen, "vlan 1,10" in switch.running()) == ([True], True)


def test_commands_are_ordered_across_devices(lab, switch):
    other = lab.add("nxos", "sw2")
    typed(switch, "terminal length 0")
    typed(other, "show version")
    configured(switch)
    record = [(command.device, command.kind) for command in lab.commands]
    assert record == [("sw1", "session"), ("sw2", "read"), ("sw1", "write")]


def test_the_record_can_be_limited_to_the_latest_commands():
    with Lab(record_limit=2) as lab:
        configured(lab.add("nxos", "sw1"), "vlan 10", "vlan 20")
        assert [command.line for command in lab.commands] == ["vlan 10", "vlan 20"]
