"""Every action of `core` and `inventory`, as the browser and as the API ask for it."""

from typing import NamedTuple

from django.urls import reverse

from core.access import PORTAL
from inventory import cabling, credentials, designs, devices
from inventory.models import Credential, Device, Profile
from portal.api.urls import api as router
from tests.estate import port_of
from tests.support import PASSWORD, person

OPERATORS, ADMINS, NOBODY = {"operator", "admin"}, {"admin"}, set()
CONFIGURATION = "version 10.4(5)\nhostname spare\ninterface Ethernet1/1\n  mtu 9216\n"
TCP = {"name": "New", "transport": "tcp", "flow_control": "none", "marking": "none", "mtu": 1500}
# The API's lists in these two apps, and their views.
API_LISTS = {
    f"/api/v1/{prefix}/": views
    for prefix, views, _ in router.registry
    if views.__module__.startswith(("core.", "inventory."))
}


class Action(NamedTuple):
    # The roles that may do it when granted on this fabric alone.
    roles: set[str]
    page: str
    method: str
    path: str
    body: dict
    form: dict

    def by_page(self, browser, **changed):
        return browser.post(self.page, self.form | changed)

    def by_api(self, api, **changed):
        return getattr(api, self.method)(f"/api/v1/{self.path}/", self.body | changed)


def actions_on(estate):
    fabric, switch, host = estate.fabric, estate.devices["sw-a"], estate.devices["h2"]
    owned = {"fabric": fabric}
    spare_login = credentials.save(PORTAL, Credential(), owned | {"name": "Spare", "password": "x"})
    spare_profile = designs.save_profile(PORTAL, Profile(), owned | {"preset": "iwarp"})
    offline = devices.save(PORTAL, Device(), owned | {"name": "offline", "platform": "nxos"})
    switch.endpoints.update(presented="SHA256:new")
    a, b = (
        [port_of(estate.devices[name], f"Ethernet1/{number}") for number in (7, 8)]
        for name in ("sw-a", "sw-b")
    )
    cable = cabling.create(PORTAL, a[0], b[0])
    colleague = person("colleague", "viewer", fabric).user
    grant = colleague.grants.get()
    actions = {}

    def add(route, row, roles, call, body=None, form=None):
        method, path = call.split()
        body = body or {}
        page = reverse(route, args=[row.pk]) if row else reverse(route, query={"fabric": fabric.pk})
        actions[route] = Action(roles, page, method, path.format(row and row.pk), body, form or body)

    here = {"fabric": fabric.pk}
    pace = {"soak_seconds": 5, "read_interval_seconds": 60, "poll_interval_seconds": 5}
    add("fabric_add", None, NOBODY, "post fabrics", {"name": "New", "description": ""})
    add("fabric_edit", fabric, ADMINS, "patch fabrics/{}", {"name": "Main", "changes_enabled": True} | pace)
    add("fabric_discover", fabric, OPERATORS, "post fabrics/{}/discover")
    login = {"name": "New", "username": "u", "password": "p", "private_key": "", "second_secret": ""}
    add(
        "credential_add",
        None,
        OPERATORS,
        "post credentials",
        here | login | {"references": {}},
        here | login | {"references_password": ""},
    )
    hop = {"name": "New", "address": "127.0.0.2", "port": 22, "credential": estate.credential.pk, "pin": ""}
    add("jump_host_add", None, ADMINS, "post jump-hosts", here | hop)
    add("credential_edit", spare_login, ADMINS, "patch credentials/{}", login)
    add("credential_delete", spare_login, ADMINS, "delete credentials/{}")
    reach = {"address": "127.0.0.2", "port": 22, "protocol": "ssh", "credential": estate.credential.pk}
    device = {"name": "new", "platform": "nxos", "description": "", "legacy_algorithms": False} | reach
    add("device_add", None, OPERATORS, "post devices", here | device)
    add("device_edit", switch, OPERATORS, "patch devices/{}", device)
    add("device_delete", host, OPERATORS, "delete devices/{}")
    add("device_test", switch, OPERATORS, "post devices/{}/test-access")
    add("device_confirm_key", switch, ADMINS, "post devices/{}/confirm-key", {"fingerprint": "SHA256:new"})
    add("device_discover", switch, OPERATORS, "post devices/{}/discover")
    add("device_capture", switch, OPERATORS, "post devices/{}/capture")
    add(
        "device_upload", offline, OPERATORS, "post devices/{}/configuration", {"configuration": CONFIGURATION}
    )
    add("link_add", None, OPERATORS, "post links", {"a": a[1].pk, "b": b[1].pk})
    add("link_delete", cable, OPERATORS, "delete links/{}")
    parts = {"classes": [], "ecn": None, "preset": "tcp", "watchdog": False}
    boxes = {"classes_0_priority": "", "ecn_min_kilobytes": ""}
    add("profile_add", None, OPERATORS, "post profiles", here | TCP | parts, TCP | boxes)
    add("profile_edit", spare_profile, OPERATORS, "patch profiles/{}", TCP)
    add("profile_delete", spare_profile, OPERATORS, "delete profiles/{}")
    network = {"name": "New", "side": "B", "purpose": "clustering", "profile": spare_profile.pk}
    network |= {"ports": [b[1].pk]}
    subnets, row = {"subnets": [{"vlan": 7}]}, {"subnets_0_vlan": 7, "subnets_0_cidr": ""}
    add("network_add", None, OPERATORS, "post networks", here | network | subnets, network | row)
    add("network_edit", estate.network, OPERATORS, "patch networks/{}", network)
    add("network_delete", estate.network, OPERATORS, "delete networks/{}")
    add("grant_add", None, ADMINS, "post grants", here | {"user": colleague.pk, "role": "operator"})
    add("grant_revoke", grant, ADMINS, "delete grants/{}")
    add("user_add", None, NOBODY, "post users", {"username": "new", "email": "", "password": PASSWORD})
    add("user_edit", colleague, NOBODY, "patch users/{}", {"email": "c@example.org", "is_active": True})
    add("user_delete", colleague, NOBODY, "delete users/{}")
    return actions
