import copy

import pytest
from django.urls import reverse

from lab.platforms.fseries.device import Interface
from lab.storage import Login
from lossless.checks import evaluate
from lossless.snapshot import Activity
from provisioning.fleet import Fleet
from provisioning.models import Change
from telemetry.snapshots import snapshot_of
from tests import support
from tests.provisioning.attaching import PORTALS, VOUCHED, ArraySite, Built, risks

ALL_LIVE = {"c1": (2, 2), "c2": (2, 2)}


@pytest.fixture
def array_site(lab, transactional_db):
    return lambda **options: ArraySite(lab, Built(lab, **options))


def outcomes(snapshot, device):
    return {each.code: each.outcome.value for each in evaluate(snapshot).results if each.device == device}


def test_volumes_seen_over_scsi_too_are_a_finding_until_stornext_lists_only_nvme(array_site):
    site = array_site()
    [host] = site.built.hosts
    host.setup.files["/usr/cvfs/config/"] = ""
    assert site.attach()["status"] == "applied_unverified"

    def found():
        site.read_again()
        return [(each.code, each.summary) for each in site.fabric.findings.open()]

    assert found() == []
    names = {"initiator": host.initiator.iqn, "name": "iqn.2024-01.example.lab:array"}
    for address in PORTALS:
        host.initiator.connect(Login(protocol="iser", address=address, **names))
    summary = "h1 sees the volumes of array over NVMe/RDMA and iSER, so each shows as two disks."
    assert found() == [("two_protocols", summary)]
    host.setup.files["/usr/cvfs/config/cvpaths"] = "wildcard=/dev/nvme*n[0-9]\n"
    assert found() == []


def test_a_host_is_attached_once_and_unknown_stays_unknown(lab, clock, array_site):
    site = array_site(hosts=("linux", "windows"))
    array, (linux, windows) = site.built.array, site.built.hosts
    change = site.propose(site.answers(priority=5, io_queues=8))
    assert risks(change) == ["no_read_back", "no_undo"]
    assert "QBSP release on the array: 2.3.1. StorNext release: 7.2. The array is paired" in change["reason"]
    assert site.post(site.do(change, "approve"), "apply").status_code == 400
    change = site.do(change, "apply", acknowledge=risks(change))
    assert change["status"] == "applied_unverified", change["message"]
    assert site.sent_to_array() == [
        "c1: conf_iface rdma_pfc s1p1 192.0.2.81 255.255.255.0 101 0 5",
        "c2: conf_iface rdma_pfc s1p1 192.0.2.82 255.255.255.0 101 0 5",
        "c1: conf_iface rdma_pfc s3p1 198.51.100.81 255.255.255.0 102 0 5",
        "c2: conf_iface rdma_pfc s3p1 198.51.100.82 255.255.255.0 102 0 5",
    ]
    assert "ww" not in "".join(each.kind[0] for each in array.commands), "it is read between two ports"
    assert (lab.live_paths(linux), site.live(), windows.writes) == (PORTALS, {"h1": ALL_LIVE}, [])
    assert (
        site.plan()["status"] == site.propose(site.answers(priority=5, io_queues=8))["status"] == "no_change"
    )

    snapshot = snapshot_of(site.fabric)
    assert evaluate(snapshot).findings == ()
    judged = outcomes(snapshot, "array")
    assert [judged[code] for code in ("pfc", "mtu", "drift", "unsaved", "address")] == ["not_checked"] * 5

    def wrong_class():
        """From what the real driver polls over ten seconds of load."""
        with Fleet(site.fabric) as fleet:
            old = fleet.poll(["sw-a"])["sw-a"].ports
            clock.advance(10)
            new = fleet.poll(["sw-a"])["sw-a"].ports
        rises = {port: {name: new[port][name] - count for name, count in old[port].items()} for port in old}
        polled = snapshot.replace(activity={"sw-a": Activity(seconds=10, ports=rises)})
        found = [each.port for each in evaluate(polled).findings if each.code == "wrong_class"]
        return outcomes(polled, "sw-a")["wrong_class"], found

    assert wrong_class() == ("not_checked", [])
    lab.set_load(0.2)
    assert wrong_class() == ("pass", [])
    right = array.interfaces
    with array.arranging():
        array.interfaces = {port: each._replace(priority=3) for port, each in right.items()}
    assert wrong_class() == ("fail", ["Ethernet1/1"])
    with array.arranging():
        array.interfaces = right
    lab.set_load(0)

    second = site.attach("h2", number=12, profile="RoCE with PFC by 802.1p")
    assert second["status"] == "waiting", second["message"]
    assert "192.0.2.81 from 192.0.2.12" in second["message"]
    assert (len(site.sent_to_array()), lab.outages) == (4, [])
    assert site.live()["h2"] == {"c1": (None, 2), "c2": (None, 2)}

    site.do(second, "cancel")
    array.inactive.add("c2:s3p1")
    site.read_again()
    assert site.live()["h1"] == {"c1": (2, 2), "c2": (1, 2)}
    found = [(each.code, each.port) for each in evaluate(snapshot_of(site.fabric)).findings]
    assert ("portal_inactive", "c2:s3p1") in found


@pytest.mark.parametrize(
    ("changes", "sent"),
    [
        ({"protocol": "nvme_tcp", "profile": "tcp"}, "tcp_stor s1p1 192.0.2.81 255.255.255.0 --vlan 101"),
        (
            {"protocol": "iser", "profile": "global_pause", "tagged": False},
            "rdma_global s1p1 192.0.2.81 255.255.255.0",
        ),
    ],
)
def test_the_other_modes_connect(lab, array_site, changes, sent):
    site = array_site()
    change = site.attach(**changes)
    assert change["status"] == "applied_unverified", change["message"]
    assert (site.sent_to_array()[0], lab.live_paths(site.built.hosts[0])) == (
        f"c1: conf_iface {sent}",
        PORTALS,
    )


def test_a_running_port_is_left_alone_and_one_from_an_old_release_is_set_up_again(lab, array_site):
    site = array_site()
    with site.built.array.arranging():
        site.built.array.interfaces = {
            f"c{1 + index % 2}:s{1 + index // 2 * 2}p1": Interface(
                "rdma_pfc", f"{address}/24", 101 + index // 2, 3, nvme=index > 0
            )
            for index, address in enumerate(PORTALS)
        }
    change = site.attach()
    assert change["status"] == "applied_unverified", change["message"]
    assert site.sent_to_array() == ["c1: conf_iface rdma_pfc s1p1 192.0.2.81 255.255.255.0 101 0 3"]
    assert lab.live_paths(site.built.hosts[0]) == PORTALS


@pytest.mark.full
def test_a_windows_host_can_be_the_first(array_site):
    change = array_site(hosts=("windows",)).attach()
    assert (change["status"], "StarNVMeoF_Ctrl.exe" in change["message"]) == ("waiting", True), change[
        "message"
    ]


def altered(answers, path, value):
    *way, last = (int(part) if part.isdigit() else part for part in path.split("."))
    inner = answers = copy.deepcopy(answers)
    for part in way:
        inner = inner[part]
    inner[last] = value
    return answers


BAD_ANSWERS = [
    ("paths.0.host.address", "192.0.2.11/255.0.255.0", "", "is not usable"),
    ("paths.0.host.address", "192.0.2.11", "", "is not usable"),
    ("paths.0.host.address", "192.0.2.0/24", "", "is not usable"),
    ("paths.0.host.address", "192.0.2.11/24; reboot", "", "is not usable"),
    ("paths.0.target.1.address", "192.0.2.81/24", "", "192.0.2.81 is taken by array c1:s1p1."),
    ("paths.0.target.0.address", "192.0.2.11/24", "", "192.0.2.11 is taken by h1 ens1f0np0."),
    ("paths.0.target.0.address", "192.0.2.81/25", "", "is not in the host's subnet"),
    ("paths.1.host.address", "192.0.2.12/24", "", "Each side needs a subnet of its own."),
    ("paths.1.host.address", "192.0.2.12/23", "", "The mask is wrong"),
    ("paths.1.host.port", "ens1f0np0", "", "is on another side already"),
    ("paths.0.host.port", "eth9", "", "has no port eth9"),
    ("paths.0.target.0.port", "c1:s1p2", "", "No cable is known"),
    ("paths.0.target.0.port", "c1:s3p2", "", "No cable is known"),
    ("paths.0.tagged", False, "paths.0.vlan", "needs a tagged VLAN"),
    ("paths.0.target", [], "", "Choose a port of array"),
    ("paths", [], "", "Give 1 to 4 sides."),
    ("profile", "tcp", "", "NVMe/RDMA does not run over"),
    ("profile", "iwarp", "", "No adapter in h1 speaks"),
    ("profile", "pfc_dscp", "", "Use 802.1p."),
    ("profile", "global_pause", "paths", "Make the subnet untagged."),
    ("confirmed.qbsp", "2.2.9", "", "Release 2.2.9 is not supported."),
    ("confirmed.stornext", "7.1.10", "", "This needs 7.2 or later."),
    ("confirmed.connectx", False, "", "ConnectX-5 or ConnectX-6"),
    ("volumes", ["new"], "", "Dropless never creates one."),
    ("volume", [], "", "There is no such field."),
]


def test_bad_answers_are_refused_on_their_field_before_any_write(array_site):
    site = array_site(hosts=("linux", "linux"))
    for path, value, field, words in BAD_ANSWERS:
        reply = site.ask(altered(site.answers(), path, value))
        assert reply.status_code == 400, path
        assert words in " ".join(reply.json()["fields"].get(field or path, ())), (path, reply.json())
    assert site.approver.post("/api/v1/wizards/attach/", site.answers()).status_code == 403
    outsider = support.api_for(support.person("outsider"))
    assert outsider.get("/api/v1/attachments/", {"fabric": site.fabric.pk}).status_code in (400, 403)

    first, clone = (site.devices[name].current for name in ("h1", "h2"))
    clone.text = clone.state.replace(storage=first.state.storage).model_dump_json()
    clone.save()
    assert "h1 and h2 have the same NQN" in site.ask(site.answers()).json()["fields"]["host"][0]
    assert (Change.objects.count(), site.writes()) == (0, [])


def test_the_pages_offer_only_what_both_ends_support_and_ask_nothing_of_pfc_for_tcp(array_site):
    site = array_site(nvme=False)
    ends = {name: site.answers()[name] for name in ("fabric", "host", "target")}
    offers = site.operator.get("/api/v1/wizards/attach/offers/", ends).json()
    assert {each["protocol"]: [design["profile"] for design in each["designs"]] for each in offers} == {
        "nvme_rdma": [],
        "nvme_tcp": [],
        "iser": ["pfc_pcp", "global_pause"],
        "iscsi": ["tcp"],
    }
    assert "before QBSP 2.3.1" in site.ask(site.answers(confirmed=VOUCHED)).json()["fields"]["protocol"][0]

    browser, start = (
        support.browser_for(site.people["operator"]),
        reverse("attach_wizard", args=[site.fabric.pk]),
    )

    def answer(step, **values):
        data = {f"{step}-{name}": value for name, value in values.items()}
        data[f"attach_wizard_{site.fabric.pk}-current_step"] = step
        return browser.post(f"{start}{step}/", data, follow=True).text

    browser.get(start)
    page = answer("ends", host="h1", target="array")
    assert ('value="nvme_rdma"' in page, "NVMe/RDMA is not offered." in page) == (False, True)
    assert "PFC" not in answer("protocol", protocol="iscsi")
    answer("design", profile="tcp")
    paths = {"A_port": "ens1f0np0", "A_address": "192.0.2.11/24", "A_vlan": 101, "side_0": "A"}
    page = answer("paths", **paths, address_0="192.0.2.11/24")
    assert ("is taken by h1" in page, 'value="192.0.2.11/24"' in page) == (True, True)
    page = answer("paths", **paths, address_0="192.0.2.81/24")
    assert ("PFC" in page, site.devices["h1"].current.state.storage.iqn in page) == (False, True)
    answer("review")
    assert Change.objects.get().reason == "Attach h1 to array"
