"""A fabric's file, through the API and the pages."""

import jsonschema
import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from core.access import PORTAL
from core.models import AuditRecord
from inventory import credentials, devices, intents, ports
from inventory.models import Credential, Device, Fabric, Port
from lossless.intent import Cluster
from lossless.values import PortRef
from provisioning.models import Change
from tests.estate import everything
from tests.support import api_for, browser_for, person

FILE = """\
fabric:
  name: New
credentials:
- {name: login, username: admin}
devices:
- name: sw
  platform: NXOS
  address: 127.0.0.1
  credential: login
  ports: [e1, e2]
- name: host
  platform: linux
  rack: 12
  ports: [p1, {name: p2, mac: 00-11-22-33-44-55}]
cables:
- {a: [host, p1], b: [sw, e1]}
intent:
  profiles:
  - {name: tcp, transport: tcp, flow_control: none, marking: none}
  networks:
  - name: A
    profile: tcp
    members:
    - {device: host, port: p1}
    - {device: sw, port: e1}
"""


@pytest.fixture
def admin(db):
    return person("root", "admin")


@pytest.fixture
def send(admin):
    api = api_for(admin)
    return lambda verb, text, **options: api.post(f"/api/v1/fabric-files/{verb}/", {"file": text, **options})


def exported(admin, name):
    return api_for(admin).get(f"/api/v1/fabrics/{Fabric.objects.get(name=name).pk}/file/").text


def summary(reply):
    assert reply.status_code == 200, reply.content
    return [(each["action"], each["kind"], each["name"]) for each in reply.json()["differences"]]


def test_an_export_applied_to_an_empty_portal_gives_an_equal_fabric(estate, admin, send):
    fabric, here = estate.fabric, {"fabric": estate.fabric}
    awkward = {"site": "off", "rack": "007", "tags": ["null", "Köln"], "description": "a: b\n# \ufffd ~"}
    devices.save(PORTAL, estate.devices["h1"], awkward)
    panel = devices.save(PORTAL, Device(), here | {"name": "1.10", "managed": False, "address": "127.0.0.9"})
    ports.save(PORTAL, Port(), {"device": panel, "name": "01", "mac": "00:11:22:33:44:55", "speed_mbps": 100})
    reach = {"address": "127.0.0.7", "credential": estate.credential}
    array = {"name": "array", "platform": "fseries", "controllers": {2: reach | {"port": 2222}}}
    devices.save(PORTAL, Device(), here | array | reach)
    options = {"witness": 3, "name": "3", "on": True, "shares": {"3": 50.5}, "none": None}
    intent = intents.current(fabric).with_adopted({PortRef("h2", "ens1f0np0"): {"mtu": 1500}})
    cluster = Cluster(name="c", kind="other", members=("h2", "h1"), options=options)
    intents.revise(PORTAL, fabric, intent.having(clusters=[cluster]))
    text, stored = exported(admin, "Main"), intents.current(fabric)
    jsonschema.validate(yaml.safe_load(text), api_for(admin).get("/api/v1/fabric-files/schema/").json())
    assert summary(send("plan", text, prune=True, store_only=True)) == []

    cables = fabric.links.count()
    fabric.devices.all().delete()
    fabric.delete()
    reply = send("apply", text).json()
    copy = Fabric.objects.get()
    assert (reply["stored"], reply["unread"], reply["change"]) == (True, ["h1", "h2", "sw-a"], None)
    assert exported(admin, "Main") == text
    assert (intents.current(copy).clusters, intents.current(copy).adopted()) == (
        stored.clusters,
        stored.adopted(),
    )
    assert copy.devices.values(*awkward).get(name="h1") == awkward | {"tags": ["Köln", "null"]}
    assert copy.links.count() == cables == 4
    assert summary(send("apply", text, prune=True)) == []


def test_planning_alters_nothing_and_says_what_applying_does(send):
    before, records = everything(), AuditRecord.objects.count()
    plan = send("plan", FILE)
    assert (everything(), AuditRecord.objects.count(), Port.objects.count()) == (before, records, 0)
    assert summary(plan) == [
        ("add", "fabric", "New"),
        ("add", "credential", "login"),
        ("add", "device", "host"),
        ("add", "device", "sw"),
        ("add", "cable", "host p1 to sw e1"),
        ("add", "intent", "Profile tcp"),
        ("add", "intent", "Network A"),
    ]
    assert (plan.json()["fabric"], plan.json()["stored"]) == (None, False)
    assert send("apply", FILE).json()["differences"] == plan.json()["differences"]
    assert AuditRecord.objects.filter(action="port.created", actor="root").count() == 4


def test_a_new_credential_is_never_tried_until_it_has_a_secret(send, admin):
    send("apply", FILE)
    assert Credential.objects.get().suspended
    assert not credentials.save(admin, Credential.objects.get(), {"password": "x"}).suspended
    assert summary(send("apply", FILE)) == []
    assert credentials.secrets_of(Credential.objects.get()) == {"password": "x"}


def test_a_credential_listed_by_name_alone_keeps_its_user_name(send, admin):
    send("apply", FILE)
    credentials.save(admin, Credential.objects.get(), {"password": "x"})
    assert summary(send("apply", FILE.replace(", username: admin", ""))) == []
    assert Credential.objects.get().username == "admin"
    send("apply", FILE.replace("username: admin", "username: ''"))
    assert Credential.objects.get().username == ""


def test_a_user_name_is_corrected_while_its_credential_awaits_a_secret(send):
    send("apply", FILE)
    corrected = FILE.replace("username: admin", "username: root")
    stranger = api_for(person("olga", "operator"))
    assert stranger.post("/api/v1/fabric-files/apply/", {"file": corrected}).status_code == 403
    assert summary(send("apply", corrected)) == [("update", "credential", "login")]
    assert [(each.username, each.suspended) for each in Credential.objects.all()] == [("root", True)]


def test_what_the_file_omits_goes_only_when_pruned(send):
    spare = "- {name: old, platform: linux, ports: [p]}\ncables:\n- {a: [host, p2], b: [sw, e2]}"
    send("apply", FILE.replace("cables:", spare).replace("credentials:", "credentials:\n- name: spare"))
    kept = send("apply", FILE)
    assert summary(kept) == []
    assert kept.json()["unlisted"] == ["device old", "cable host p2 to sw e2", "credential spare"]
    assert summary(send("apply", "fabric: {name: New}", prune=True)) == []
    assert summary(send("apply", FILE, prune=True)) == [
        ("remove", "credential", "spare"),
        ("remove", "device", "old"),
        ("remove", "cable", "host p2 to sw e2"),
    ]


def test_a_live_fabrics_intent_waits_until_its_new_member_has_been_read(estate, admin, send):
    data = yaml.safe_load(exported(admin, "Main"))
    data["devices"].append({"name": "h3", "platform": "linux", "ports": ["p1"]})
    data["intent"]["networks"][0]["members"].append({"device": "h3", "port": "p1"})
    before, text = intents.current(estate.fabric), yaml.safe_dump(data)
    assert send("apply", text).json()["unread"] == ["h3"]
    assert (intents.current(estate.fabric), Change.objects.count()) == (before, 0)
    assert summary(send("apply", text, store_only=True)) == [("update", "intent", "Network Storage")]
    assert estate.network.ports.filter(device__name="h3").exists()


def test_a_named_change_must_be_a_plan_of_the_file(estate, admin, send):
    text = exported(admin, "Main")
    change = send("plan", text).json()["change"]["id"]
    assert send("apply", text, change=change).json()["change"]["id"] == change
    other = text.replace("mtu: 9000", "mtu: 4200").replace("- name: h1\n", "- name: h1\n  rack: R\n")
    assert (
        send("apply", other, change=change).json()["detail"] == f"Change {change} is not a plan of this file."
    )
    assert not Device.objects.exclude(rack="").exists()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("  rack", "\track", "Line 13: YAML is indented with spaces, not tabs."),
        (
            "fabric:",
            "```\nfabric:",
            "Line 1: found character that cannot start any token. Line 1 has a Markdown",
        ),
        (
            "platform: NXOS",
            "platform:\u00a0NXOS",
            "Line 8: could not find expected ':'. Line 7 has a no-break",
        ),
        pytest.param(FILE, "", "A fabric's file is a mapping", id="empty"),
        ("name: host", "name: sw", "Line 11, devices[1].name: sw is listed twice."),
        ("  name: New", "  description: x", "Line 1, fabric: name is required."),
        (
            "  name: New",
            "  name: New\n  soak_seconds: 9999",
            "Line 3, fabric.soak_seconds: Ensure this value",
        ),
        ("platform: linux", "platform: linus", "Line 12, devices[1].platform: Input should be 'cisco_smb',"),
        (
            "credential: login",
            "credential: x",
            "Line 9, devices[0].credential: There is no credential named x.",
        ),
        ("127.0.0.1", "two words", "Line 8, devices[0].address: Enter a host name or an IP address"),
        ("44-55", "44", "Line 14, devices[1].ports[1].mac: Enter a MAC address"),
        (
            "[sw, e1]",
            "[sw, e9]",
            "Line 16, cables[0].b: sw has not been read yet, so list e9 under its ports.",
        ),
        ("[sw, e1]", "[host, p2]", "Line 16, cables[0].b: Choose a port of another device."),
        ("[sw, e1]", "[sw]", "Line 16, cables[0].b: Give a device and its port."),
        ("device: sw", "device: x", "Line 25, intent.networks[0].members[1]: There is no device named x."),
        (
            "profile: tcp",
            "profile: udp",
            "Line 22, intent.networks[0].profile: There is no profile named udp.",
        ),
        ("rack: 12", 'rack: "\\0"', "The file has an escape, such as \\0, for a character that cannot be"),
    ],
)
def test_a_mistake_is_named_by_its_line_and_field(send, old, new, expected):
    (message,) = send("apply", FILE.replace(old, new)).json()["fields"]["file"]
    assert (message[: len(expected)], Fabric.objects.count()) == (expected, 0)


def test_the_page_previews_a_file_and_then_stores_it(admin):
    browser, url = browser_for(admin), reverse("fabric_from_file")
    saved = b"\xef\xbb\xbf" + FILE.replace("\n", "\r\n").encode()
    preview = browser.post(url, {"file": SimpleUploadedFile("f.yaml", saved)})
    assert ("Add device host" in preview.text, Fabric.objects.count()) == (True, 0)
    confirmed = {"previewed": preview.context["text"], "confirmed": preview.context["outcome"].digest}
    other = browser.post(url, confirmed | {"previewed": FILE.replace("New", "Other")})
    assert ("changed since the preview" in other.text, Fabric.objects.count()) == (True, 0)
    legacy = browser.post(url, {"file": SimpleUploadedFile("f.yaml", "name: Büro".encode("cp1252"))})
    assert "not UTF-8" in legacy.text
    done = browser.post(url, confirmed)
    fabric = Fabric.objects.get()
    assert done.url == fabric.get_absolute_url()
    assert browser.get(reverse("fabric_file", args=[fabric.pk])).text == exported(admin, "New")
    assert browser_for(person("stranger")).get(reverse("fabric_file", args=[fabric.pk])).status_code == 404
    assert browser_for(person("viewer", "viewer")).post(url, {"previewed": FILE}).status_code == 403
