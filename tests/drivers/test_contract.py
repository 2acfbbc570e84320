"""What every driver that writes must do, against its lab device and over its real transport."""

import random
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import pytest
from pydantic import ValidationError

from drivers.base import Driver
from drivers.errors import DeviceError
from drivers.registry import DRIVERS
from lab import platforms
from lossless.compare import compare, differing, same_value
from lossless.intent import Intent, Member, Network, Subnet
from lossless.presets import PRESETS
from lossless.profile import Profile
from lossless.state import Settings, State
from lossless.steps import DevicePlan, predict
from lossless.wanted import wanted_by_device

WRITABLE = [
    name
    for name, driver in DRIVERS.items()
    if type(driver).plan is not Driver.plan and "read_qos" in driver.evidence and name in platforms.names()
]
SEEDS = [*range(3), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(3, 40))]
DRAWS = 8
# A checkpoint file spells out defaults, which a switch hides once they have been typed.
PRINTED_DEFAULTS = re.compile(r"^ +(?:switchport mode access|priority-flow-control mode auto) *\n", re.M)
FROM_PEER = ("pfc_priorities", "queue_map", "ets_percent", "strict_priorities")

# Lab devices also start from these real configurations, which bring other chips and LAGs.
REAL_STARTS = [
    "nxos/show_running-config_n3132_6.0_s2d.txt",
    "nxos/checkpoint_file_n9k_7.0.txt",
    "nxos/show_running-config_9300v_vpc.txt",
    "nxos/azure_local_93180_hyperconverged.cfg",
    "os9/show_running-config_S4810_9.9_s2d.txt",
    "os10/session_S5248F_10.5.3_roce.txt",
    "os10/show_running-configuration_10.3.txt",
    "onyx/3.6_show_running_config_pfc_mlag.txt",
    "onyx/show_running_config_ranges_trunk.txt",
]


def random_profile(chance):
    """A preset, as it is or with its priority, shares, DSCP, thresholds and MTU moved."""
    presets = list(PRESETS.values())
    preset = chance.choices(presets, [3 if each.classes else 1 for each in presets])[0]
    if chance.random() < 0.4:
        return preset
    fields = preset.model_dump()
    fields["mtu"] = chance.choice((1500, 4200, 9000))
    by_purpose = {each["purpose"]: each for each in fields["classes"]}
    if storage := by_purpose.get("storage"):
        moved = chance.randrange(-20, by_purpose["default"]["percent"])
        storage["percent"] += moved
        by_purpose["default"]["percent"] -= moved
        storage["priority"] = chance.choice((3, 4, 5))
        storage["dscp"] = storage["dscp"] and chance.choice((24, 26, 34, 40))
    if fields["ecn"]:
        low = chance.choice((100, 150, 300))
        fields["ecn"] |= {"min_kilobytes": low, "max_kilobytes": low * chance.choice((1, 10))}
    with suppress(ValidationError):
        return Profile.model_validate(fields)
    return preset


def random_wanted(chance, device, state):
    ports = [name for name in device.data_ports[:6] if name in state.port_by_name]
    profile = random_profile(chance)
    network = Network(
        name="storage",
        profile=profile.name,
        subnets=(Subnet(vlan=711, tagged=profile.marking == "pcp" or chance.random() < 0.7),),
        members=tuple(
            Member(device=device.name, port=port)
            for port in chance.sample(ports, chance.randint(1, min(3, len(ports))))
        ),
    )
    return wanted_by_device(Intent(profiles=(profile,), networks=(network,)), {device.name: state})[
        device.name
    ]


@dataclass
class Case:
    connection: object
    chance: random.Random
    state: State
    wanted: dict
    plan: DevicePlan

    def replan(self):
        plan = self.connection.driver.plan(self.connection.read(), self.wanted)
        assert plan.refusals == ()
        return plan

    def still_wrong(self, state):
        """Wanted settings that are not in force, less those that the plan said it would not make."""
        excused = {(limit.port, limit.setting) for limit in self.plan.limits} | {
            (effect.port, setting)
            for step in self.plan.steps
            if step.kind == "manual"
            for effect in step.effects
            for setting in effect.changed
        }
        ports = state.port_by_name
        return [
            (name, difference)
            for name, wanted in self.wanted.items()
            for difference in compare(wanted, ports[name].in_force, state.role)
            if difference.kind == "differs" and (name, difference.setting) not in excused
        ]


@pytest.fixture(params=[*WRITABLE, *(pytest.param(each, marks=pytest.mark.full) for each in REAL_STARTS)])
def device(request, lab):
    """Cabled to a factory switch, so that its first ports have link."""
    platform, _, capture = request.param.partition("/")
    options = {}
    if capture:
        text = (request.getfixturevalue("captures") / request.param).read_text()
        options["config"] = PRINTED_DEFAULTS.sub("", text)
    device, peer = lab.add(platform, "subject", **options), lab.add("nxos", "peer")
    for near, far in zip(device.data_ports[:2], peer.data_ports, strict=False):
        lab.cable(device, near, peer, far)
    return device


@pytest.fixture(params=SEEDS)
def case(request, device, connect):
    """A random start and a random intent that leave something to do."""
    chance = random.Random(request.param)
    device.scramble(chance)
    connection = connect(device)
    state = connection.read()
    assert state.problems == ()
    for _ in range(DRAWS):
        wanted = random_wanted(chance, device, state)
        if request.param % 3 == 2 and state.role == "switch":
            wanted = {
                port: each.replace(headroom_bytes=300 * 1024) if each.pfc_priorities else each
                for port, each in wanted.items()
            }
        plan = connection.driver.plan(state, wanted)
        if sent(plan.steps) and not plan.refusals:
            return Case(connection, chance, state, wanted, plan)
    pytest.fail(f"No plan in {DRAWS} intents. The last was refused for {plan.refusals}.")


def sent(steps):
    """Each edit that configures, with the mode that it is sent in."""
    return [(edit.enter, edit.do) for step in steps if step.kind == "configure" for edit in step.edits]


def mismatches(predicted, actual, view):
    ports = actual.port_by_name
    return [
        (port.name, setting, expected, found)
        for port in predicted.ports
        for setting in Settings.model_fields
        for expected, found in [[getattr(getattr(each, view), setting) for each in (port, ports[port.name])]]
        if not same_value(setting, expected, found)
        # A port that stays willing stores host-wide settings without running them, which no effect can say.
        and not (
            view == "as_configured" and setting in FROM_PEER and ports[port.name].in_force.willing is True
        )
    ]


def test_reading_writes_nothing_and_gives_the_same_state_twice(device, connect, clock):
    device.scramble(random.Random(0))
    connection = connect(device)
    assert connection.driver.recognises(connection.channel)
    first = connection.read()
    counters = connection.driver.poll(connection.channel, first)
    clock.advance(3600)
    assert connection.read() == first
    assert State.model_validate_json(first.model_dump_json()) == first
    assert set(device.data_ports[:2]) <= counters.ports.keys()
    assert (first.problems, counters.problems, device.writes) == ((), (), [])


def test_a_plan_reaches_the_intent_as_predicted_and_lasts(case):
    connection, steps = case.connection, case.plan.steps
    stored = State.model_validate_json(case.state.model_dump_json())
    assert connection.driver.plan(stored, case.wanted) == case.plan
    for done, step in enumerate(steps, 1):
        assert {effect.port for effect in step.effects} <= set(step.ports)
        connection.run(step)
        assert sent(case.replan().steps) == sent(steps[done:]), f"after {step.title!r}"

    after = connection.read()
    predicted = predict(case.state, [step for step in steps if step.kind != "manual"])
    assert case.still_wrong(after) == []
    assert mismatches(predicted, after, "in_force") == []
    assert mismatches(predicted, after, "as_configured") == []
    assert [step for step in case.replan().steps if step.kind != "manual"] == []
    for name, wanted in case.wanted.items():
        port = after.port_by_name[name]
        assert differing(wanted, port.after_reboot, after.role) <= differing(
            wanted, port.in_force, after.role
        )

    connection.reboot()
    assert case.still_wrong(connection.read()) == []


def test_undo_restores_the_start_from_part_of_a_step_and_from_the_end(case, device):
    connection, start = case.connection, (device.running(), device.saved())
    # A reboot is the operator's to make, and nothing takes one back.
    steps = [step for step in case.plan.steps if step.kind in ("configure", "save") and step.can_undo]
    index = case.chance.choice([index for index, step in enumerate(steps) if sent([step])])
    count = case.chance.randint(1, max(1, len(steps[index].edits) - 1))

    connection.apply(steps[:index])
    connection.run(steps[index], range(count))
    finished = Counter(sent([*steps[:index], steps[index].replace(edits=steps[index].edits[:count])]))
    not_yet = Counter(sent(steps)) - finished
    assert (Counter(sent(case.replan().steps)) - not_yet) & finished == Counter()
    connection.run(steps[index].inverse(count))
    connection.undo(steps[:index])
    assert (device.running(), device.saved()) == start

    connection.apply(steps)
    assert (device.running(), device.saved()) != start
    connection.undo(steps)
    assert (device.running(), device.saved()) == start


DAMAGE = {
    "empty": lambda text: "",
    "garbage": lambda text: "\ufffd\x00 lorem {ipsum: [1, 2\n<b>dolor</b> -7",
    "other_json": lambda text: '{"TABLE_interface": [7, null], "ports": "none"}',
    "truncated": lambda text: text[: len(text) // 3],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_replies_give_unknowns_and_never_other_values(device, connect, replay, damage):
    device.scramble(random.Random(1))
    connection = connect(device)
    driver, whole = connection.driver, cache(connection.channel.run)
    good = driver.read(replay(whole))
    good_counters = driver.poll(replay(whole), good)

    def damaged(command, **options):
        reply = whole(command, **options)
        return reply._replace(text=DAMAGE[damage](reply.text))

    # A driver may also give up on a reply altogether, with one of its own errors.
    with suppress(DeviceError):
        state = driver.read(replay(damaged))
        assert state.problems
        ports = good.port_by_name
        for port in state.ports:
            for setting in Settings.model_fields:
                assert getattr(port.in_force, setting) in (None, getattr(ports[port.name].in_force, setting))
        driver.plan(state, random_wanted(random.Random(1), device, good))
    with suppress(DeviceError):
        counters = driver.poll(replay(damaged), good)
        assert counters.problems
        for name, totals in counters.ports.items():
            assert totals.items() <= good_counters.ports[name].items()
