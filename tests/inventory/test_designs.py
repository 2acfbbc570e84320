import pytest
from django.urls import reverse

from inventory.forms import ProfileForm
from inventory.models import Fabric, Link, Network, Profile
from lossless.presets import PRESETS
from tests import estate as estates
from tests.estate import port_of
from tests.support import api_for, person


def as_posted(form):
    """What a browser would send for a form that nobody edited."""
    return {
        field.html_name: value
        for field in form
        if (value := field.value()) is not None and value is not False
    }


@pytest.fixture
def estate(db):
    return estates.build()


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_preset_passes_through_the_form_unaltered(preset):
    form = ProfileForm(as_posted(ProfileForm(profile=preset, prefix="step")), prefix="step")
    assert form.errors == {}
    assert form.design == preset


@pytest.mark.parametrize(
    ("edits", "field"),
    [
        ({"classes_0_percent": 60}, "classes"),
        ({"classes_0_dscp": ""}, "classes_0_dscp"),
        (
            {"classes_5_purpose": "other", "classes_5_priority": 3, "classes_5_percent": 1},
            "classes_5_priority",
        ),
        ({"classes_4_purpose": "other", "classes_4_priority": 2}, "classes_4_percent"),
        ({"transport": "roce_v1"}, "marking"),
        ({"flow_control": "none"}, "watchdog"),
        ({"ecn_min_kilobytes": 2000}, "ecn_min_kilobytes"),
        ({"ecn_max_kilobytes": ""}, "ecn_max_kilobytes"),
        ({"ecn_cnp_dscp": 26}, "ecn_cnp_dscp"),
        ({"mtu": 9216}, "mtu"),
    ],
)
def test_an_impossible_profile_is_refused_on_the_field_at_fault(edits, field):
    form = ProfileForm(as_posted(ProfileForm(profile=PRESETS["nvme_rdma"])) | edits)
    assert list(form.errors) == [field]


def test_the_api_names_the_path_of_an_impossible_value(fabric, api):
    ecn = {"min_kilobytes": 2000, "max_kilobytes": 1500}
    reply = api.post("/api/v1/profiles/", {"fabric": fabric.pk, "preset": "nvme_rdma", "ecn": ecn})
    assert (reply.status_code, reply.json()["fields"]) == (
        400,
        {"ecn.min_kilobytes": ["The minimum threshold is above the maximum."]},
    )
    assert not Profile.objects.exists()


def test_a_renamed_profile_keeps_its_id_and_networks_and_cannot_be_deleted_under_them(estate, browser):
    edit = reverse("profile_edit", args=[estate.profile.pk])
    browser.post(edit, as_posted(browser.get(edit).context["form"]) | {"name": "Renamed"})
    profile = Network.objects.get().profile
    assert (profile.pk, profile.name, profile.version) == (estate.profile.pk, "Renamed", 2)
    page = browser.post(reverse("profile_delete", args=[profile.pk]), follow=True)
    assert "The network Storage still uses this profile." in page.text


def test_saving_an_unedited_network_makes_no_revision(estate, browser):
    edit, revisions = reverse("network_edit", args=[estate.network.pk]), estate.fabric.revisions.count()
    assert browser.post(edit, as_posted(browser.get(edit).context["form"])).status_code == 302
    assert estate.fabric.revisions.count() == revisions


def test_a_network_gains_the_switch_ports_that_face_its_hosts(estate, browser):
    values = {"name": "B", "side": "B", "purpose": "host_attach", "profile": estate.profile.pk}
    values |= {"ports": [port_of(estate.devices["h2"], "ens1f1np1").pk], "add_switch_ports": "on"}

    def errors(subnet):
        return list(browser.post(reverse("network_add"), values | subnet).context["form"].errors)

    assert errors({"subnets_0_vlan": 102, "subnets_0_tagged": "no"}) == ["subnets"]
    assert errors({"subnets_3_vlan": 102, "subnets_3_cidr": "198.51.100.7/24"}) == ["subnets_3_cidr"]
    browser.post(reverse("network_add"), values | {"subnets_0_vlan": 102})
    network = Network.objects.get(name="B")
    assert sorted(map(str, network.ports.all())) == ["h2 ens1f1np1", "sw-b Ethernet1/2"]
    assert network.subnets == [{"cidr": None, "vlan": 102, "tagged": True}]


def test_a_port_cannot_follow_two_profiles_or_join_from_another_fabric(estate, api):
    other = estates.build("Other")
    tcp = api.post("/api/v1/profiles/", {"fabric": estate.fabric.pk, "preset": "tcp"}).json()["id"]
    for device in (estate.devices["h2"], other.devices["h2"]):
        body = {"fabric": estate.fabric.pk, "name": "B", "profile": tcp}
        reply = api.post("/api/v1/networks/", body | {"ports": [port_of(device, "ens1f0np0").pk]})
        assert (reply.status_code, list(reply.json()["fields"])) == (400, ["ports"])


def test_a_removed_device_leaves_its_networks(estate, browser):
    browser.post(reverse("device_delete", args=[estate.devices["h1"].pk]))
    assert sorted(map(str, estate.network.ports.all())) == [
        "h2 ens1f0np0",
        "sw-a Ethernet1/1",
        "sw-a Ethernet1/2",
    ]


def test_the_design_cannot_be_edited_while_a_change_holds_the_fabric(estate, browser, api):
    Fabric.objects.update(active_change=7)
    edit = reverse("profile_edit", args=[estate.profile.pk])
    assert (
        "Change 7 holds this fabric." in browser.post(edit, as_posted(browser.get(edit).context["form"])).text
    )
    assert api.delete(f"/api/v1/networks/{estate.network.pk}/").status_code == 409


def test_a_cable_that_lldp_shows_cannot_be_removed_or_doubled(estate, browser, api):
    link = Link.objects.first()
    free = port_of(estate.devices["sw-b"], "Ethernet1/9")
    assert api.post("/api/v1/links/", {"a": link.a_id, "b": free.pk}).status_code == 400
    assert "LLDP still shows" in browser.post(reverse("link_delete", args=[link.pk]), follow=True).text
    assert Link.objects.count() == 4


def test_a_fabric_is_deleted_only_once_empty_and_only_by_an_admin(estate, browser, api):
    path = f"/api/v1/fabrics/{estate.fabric.pk}/"
    assert api.delete(path).status_code == 409
    assert api.delete(f"/api/v1/credentials/{estate.credential.pk}/").status_code == 409
    for device in estate.devices.values():
        api.delete(f"/api/v1/devices/{device.pk}/")
    for role in ("viewer", "operator", "approver"):
        assert api_for(person(role, role)).delete(path).status_code == 403
    browser.post(reverse("fabric_delete", args=[estate.fabric.pk]))
    assert (Fabric.objects.count(), Network.objects.count()) == (0, 0)
    assert "(deleted)" in browser.get(reverse("audit")).text


@pytest.mark.parametrize("name", ["a\u2028b", "a\u2029b", "a\x85b"], ids=ascii)
def test_no_name_in_a_design_may_break_a_line(estate, name):
    api, fabric = api_for(person("olive", "operator")), estate.fabric.pk
    intent = api.get(f"/api/v1/fabrics/{fabric}/intent/").json()
    intent["networks"][0]["name"] = name
    replies = [
        api.patch(f"/api/v1/profiles/{estate.profile.pk}/", {"name": name}),
        api.patch(f"/api/v1/networks/{estate.network.pk}/", {"name": name}),
        api.patch(f"/api/v1/networks/{estate.network.pk}/", {"side": name}),
        api.put(f"/api/v1/fabrics/{fabric}/intent/", intent),
        api.post("/api/v1/changes/", {"fabric": fabric, "intent": intent}),
    ]
    refusal = f"The name {name!a} holds a line break or a control character."
    assert [(each.status_code, each.json()["detail"]) for each in replies] == [(400, refusal)] * 5
    assert Profile.objects.get().name == estate.profile.name
