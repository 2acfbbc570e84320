"""Each case asserts every finding, so a second one for a cause fails it."""

import re
from contextlib import suppress

import pytest

from lossless.checks import evaluate
from lossless.exposure import DeviceStep, Prover
from lossless.findings import Outcome
from lossless.intent import Attachment
from lossless.prediction import predict_findings
from lossless.snapshot_file import BadDocument, dump_snapshot, load_snapshot
from lossless.state import StorageHealth
from lossless.steps import Impact, Step
from lossless.storage import DISK_FILTER, NVME_DISKS_ONLY, Controller, KnownHost, Login, Portal, Storage
from tests.lossless.fabrics import findings, ref, two_sided

PORTALS = {"c1a": "192.0.2.21", "c2a": "192.0.2.22", "c1b": "198.51.100.21", "c2b": "198.51.100.22"}
EVERY = list(PORTALS.values())
SIDE_B = EVERY[2:]


def logins(addresses=EVERY, protocol="nvme_rdma", **fields):
    fields = {"live": True, "survives_reboot": True} | fields
    return tuple(Login(protocol=protocol, address=address, **fields) for address in addresses)


def with_storage(fabric, device, **fields):
    return fabric.device(device, storage=(fabric.devices[device].storage or Storage()).replace(**fields))


def attached(profile="nvme_rdma"):
    """h1 has four paths to t1, which has two controllers with a port on each side."""
    fabric = two_sided(profile).device("t1", "target")
    for port, address in PORTALS.items():
        side, number = port[-1], int(address[-2:])
        fabric.attach(f"t1 {port}", f"sw-{side} e{number}", side.upper(), number)
    fabric.attachments = [Attachment(host="h1", target="t1", protocol="nvme_rdma", networks=("A", "B"))]
    with_storage(fabric, "h1", nqn="nqn.h1", iqn="iqn.h1", logins=logins())
    return with_storage(
        fabric,
        "t1",
        controllers=tuple(Controller(name=name, ports=(f"{name}a", f"{name}b")) for name in ("c1", "c2")),
        portals=tuple(
            Portal(address=address, port=port, protocols=("nvme_rdma",), active=True)
            for port, address in PORTALS.items()
        ),
        hosts=(KnownHost(name="h1", initiators=("nqn.h1",), volumes=("v1",)),),
    )


def only(fabric):
    (finding,) = evaluate(fabric.snapshot()).findings
    return finding


def outcome(fabric, code):
    return next(
        each.outcome
        for each in evaluate(fabric.snapshot()).results
        if (each.code, each.device) == (code, "h1")
    )


def test_a_whole_attachment_has_no_findings():
    assert (findings(attached()), outcome(attached(), "paths")) == ([], Outcome.PASS)


def test_paths_that_never_came_back():
    fabric = with_storage(attached(), "h1", logins=logins(SIDE_B))
    fabric.device("h1", storage_health=StorageHealth(healthy=False))
    assert findings(fabric) == ["critical paths h1"]
    finding = only(fabric)
    assert (finding.summary, finding.fix_ports) == ("h1 has 2 of 4 expected paths to t1.", (ref("h1 p1"),))
    assert (finding.expected, finding.actual) == (
        "c1: 192.0.2.21, 198.51.100.21; c2: 192.0.2.22, 198.51.100.22",
        "c1: 198.51.100.21; c2: 198.51.100.22",
    )


@pytest.mark.parametrize(("switch", "refused"), [("sw-a", False), ("sw-b", True)])
def test_the_side_with_the_last_logins_may_not_be_disturbed(switch, refused):
    snapshot = with_storage(attached(), "h1", logins=logins(SIDE_B)).snapshot()
    step = Step(title="Flap", impact=Impact.LINK_FLAP, ports=("e21", "e22"))
    refusal = "h1 has 2 of 4 expected paths to t1, and this would take the rest. Reconnect it first."
    assert Prover(snapshot).exposure([[DeviceStep(switch, step)]]).refusals == (refusal,) * refused


def test_a_path_that_is_still_retried_needs_no_change():
    fabric = with_storage(attached(), "h1", logins=logins(EVERY[1:]) + logins(EVERY[:1], live=False))
    assert (findings(fabric), only(fabric).fix_ports) == (["critical paths h1"], ())


def test_a_host_that_the_target_does_not_know_is_fixed_at_both_ends():
    finding = only(with_storage(with_storage(attached(), "t1", hosts=()), "h1", logins=()))
    assert finding.fix == "t1 does not know nqn.h1. Register it there, then connect."
    assert {each.device for each in finding.fix_ports} == {"h1", "t1"}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: f.port("h1 p1", link_up=False).port("sw-a e1", link_up=False), "critical link_down h1 p1"),
        (lambda f: f.set("sw-a e1", tagged_vlans=()), "critical vlan sw-a e1"),
        (lambda f: f.set("sw-a e1", mtu=1500), "critical mtu sw-a e1"),
    ],
)
def test_a_broken_network_explains_its_lost_paths_and_may_be_mended(damage, cause):
    broken, mended = (with_storage(attached(), "h1", logins=logins(SIDE_B)) for _ in range(2))
    damage(broken)
    assert (findings(broken), outcome(broken, "paths")) == ([cause], Outcome.FAIL)
    assert predict_findings(broken.snapshot(), broken.snapshot().intent, mended.snapshot()).harmful == []


def test_an_inactive_portal_explains_its_lost_path():
    fabric = with_storage(attached(), "h1", logins=logins(EVERY[1:]))
    first, *rest = fabric.devices["t1"].storage.portals
    with_storage(fabric, "t1", portals=(first.replace(active=False), *rest))
    assert findings(fabric) == ["critical portal_inactive t1 c1a"]


def test_logins_that_will_not_survive_a_reboot():
    fabric = with_storage(attached(), "h1", logins=logins(EVERY[:2]) + logins(SIDE_B, survives_reboot=False))
    assert (findings(fabric), only(fabric).fix_ports) == (["warning login_unsaved h1"], (ref("h1 p2"),))


def test_what_is_unknown_is_not_a_pass():
    unreadable = attached()
    unreadable.unreadable["t1"] = "timed out"
    assert outcome(unreadable, "paths") is Outcome.NOT_CHECKED
    assert outcome(with_storage(attached(), "h1", logins=None), "paths") is Outcome.NOT_CHECKED
    unsure = with_storage(attached(), "h1", logins=logins(survives_reboot=None))
    assert outcome(unsure, "login_unsaved") is Outcome.NOT_CHECKED


def test_a_clone_that_kept_both_names_is_one_finding():
    fabric = with_storage(attached(), "h2", nqn="nqn.h1", iqn="IQN.H1")
    assert findings(fabric) == ["critical duplicate_initiator h1"]
    assert only(fabric).summary == "h1 and h2 have the same initiator name, nqn.h1 and iqn.h1."


@pytest.mark.parametrize(
    ("scsi_volume", "details", "expected"),
    [
        pytest.param(None, {}, ["warning two_protocols h1"], id="all-exported-both-ways"),
        pytest.param("v1", {}, ["warning two_protocols h1"], id="same-volume"),
        pytest.param("v2", {}, [], id="other-volume"),
        pytest.param(None, {DISK_FILTER: NVME_DISKS_ONLY}, [], id="cvpaths"),
    ],
)
def test_a_volume_seen_over_scsi_and_nvme(scsi_volume, details, expected):
    fabric = with_storage(attached(), "h1", logins=logins() + logins(protocol="iser"), details=details)
    by_scsi = scsi_volume and KnownHost(name="h1-scsi", initiators=("iqn.h1",), volumes=(scsi_volume,))
    with_storage(fabric, "t1", hosts=by_scsi and (*fabric.devices["t1"].storage.hosts, by_scsi))
    assert findings(fabric) == expected


def without_dcbx(fabric):
    return fabric.set("t1 c1a", willing=True, pfc_priorities=()).set("sw-a e21", sends_dcbx=False)


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda f: f.leave("A", "t1 c1a", "sw-a e21"), "critical target_left_out t1 c1a"),
        (lambda f: f.set("t1 c1a", tagged_vlans=()), "critical vlan t1 c1a"),
        (lambda f: f.set("t1 c1a", rdma_priority=0), "critical marking t1 c1a"),
        (without_dcbx, "critical dcbx t1 c1a"),
    ],
)
def test_the_array_end_is_left_out(damage, expected):
    assert findings(damage(attached("s2d"))) == [expected]


def test_an_export_keeps_attachments_and_no_word_changed_in_them_is_a_crash():
    snapshot = attached().snapshot()
    text = dump_snapshot(snapshot)
    assert load_snapshot(text) == snapshot
    for word in ("192.0.2.21", "c1a", "t1", "h1", "A", "nvme_rdma", "nqn.h1"):
        for found in re.finditer(f'"{word}"', text):
            with suppress(BadDocument):
                assert evaluate(load_snapshot(f'{text[: found.start()]}"x"{text[found.end() :]}')).results
