import re

import pytest
from django.urls import reverse
from django.utils import timezone

from core import audit, facts
from core.access import PORTAL
from core.models import AuditRecord
from inventory import devices, fabrics
from inventory.models import Fabric
from tests.support import browser_for, person


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("poll_interval_seconds", 30, ("Poll interval (s)", "30")),
        ("changes_enabled", False, ("Changes allowed", "no")),
        ("mtu", 0, ("MTU", "0")),
        ("tags", ["gold", "side a"], ("Tags", "gold, side a")),
        ("status", "partly_applied", ("Status", "partly applied")),
        ("until", "2027-03-01T22:00:00.250Z", ("Until", "2027-03-02 03:30:00 IST")),
        ("reason", "2027-13-01T22:00:00Z", ("Reason", "2027-13-01T22:00:00Z")),
        ("ens1_a MTU", None, ("ens1_a MTU", "(empty)")),
    ],
)
def test_a_recorded_value_is_shown_in_words(name, value, expected):
    with timezone.override("Asia/Kolkata"):
        assert (facts.label(name), facts.shown({name: value}, name)) == expected


def test_a_long_difference_is_paged_in_the_order_of_its_ports_and_can_be_searched(db):
    audit.record(PORTAL, "intent.revised", after={f"sw Ethernet1/{n}": "member" for n in range(70, 0, -1)})
    browser = browser_for(person("vic", "viewer"))
    url = reverse("audit_record", args=[AuditRecord.objects.get(action="intent.revised").pk])

    def ports(**query):
        return [*map(int, re.findall(r'"row">sw Ethernet1/(\d+)', browser.get(url, query).text))]

    assert (ports(), ports(page=2)) == ([*range(1, 65)], [*range(65, 71)])
    assert 'href="?page=2#difference">Next' in browser.get(url).text
    assert (ports(q="ethernet1/7"), ports(q="spine")) == ([7, 70], [])


def test_the_history_of_a_device_names_it_even_once_removed_but_only_to_its_own_people(estate):
    elsewhere = fabrics.save(PORTAL, Fabric(), {"name": "Other"})
    viewer, stranger = browser_for(person("vic", "viewer")), browser_for(person("sam", "viewer", elsewhere))
    pk = estate.devices["sw-b"].pk

    def named(browser):
        page = browser.get(reverse("audit"), {"device": pk}).text
        return re.search(rf'name="device".*?<option value="{pk}" selected>(.*?)<', page, re.DOTALL)[1]

    assert (named(viewer), named(stranger)) == ("sw-b", f"#{pk}")
    devices.delete(PORTAL, estate.devices["sw-b"])
    assert (named(viewer), named(stranger)) == ("sw-b (removed)", f"#{pk}")


@pytest.mark.django_db
@pytest.mark.parametrize(("sort", "step"), [("object_name", 1), ("-object_name", -1)])
def test_history_sorts_by_objects_whose_names_are_too_long_for_an_index(sort, step):
    names = ["a", "b" + "".join(chr(0x4E00 + n * 7) for n in range(2000)), "c"]
    audit.record_many(PORTAL, [audit.Event("fabric.updated", Fabric(name=names[n])) for n in (2, 0, 1)])
    reply = browser_for(person("root", "admin")).get(reverse("audit"), {"sort": sort, "action": "fabric."})
    assert [row.record.object_name for row in reply.context["table"].page] == names[::step]


def test_a_list_that_is_narrowed_to_one_user_names_them(db):
    admin = person("root", "admin")
    page = browser_for(admin).get(reverse("grants"), {"user": admin.user.pk}).text
    assert f'<option value="{admin.user.pk}" selected>root<' in page
