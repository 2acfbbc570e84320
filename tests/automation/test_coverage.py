"""What must hold of every page and every list, however many are added."""

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver, resolve

from tests.automation.rows import LISTS, fill_every_list
from tests.support import api_for, person

# Each request of the API, and the pages whose work it does.
COUNTERPARTS = {
    "GET fabrics/": "fabrics",
    "POST fabrics/": "fabric_add",
    "PATCH fabrics/1/": "fabric_edit",
    "DELETE fabrics/1/": "fabric_delete",
    "GET fabrics/1/health/": "overview fabric",
    "GET fabrics/1/activity/": "heat_map",
    "GET fabrics/1/sheets/": "inventory_export",
    "GET fabrics/1/file/": "fabric_file",
    "POST fabrics/1/discover/": "fabric_discover",
    "POST fabric-files/apply/": "fabric_from_file",
    "GET search/": "search",
    "GET devices/": "devices fabric_discovery",
    "POST devices/": "device_add",
    "PATCH devices/bulk/": "devices_edit",
    "GET devices/1/": "device device_record",
    "PATCH devices/1/": "device_edit",
    "DELETE devices/1/": "device_delete",
    "GET devices/1/state/": "device_past",
    "POST devices/1/endpoints/": "device_endpoint",
    "POST devices/1/test-access/": "device_test",
    "POST devices/1/confirm-key/": "device_confirm_key",
    "POST devices/1/discover/": "device_discover",
    "POST devices/1/capture/": "device_capture",
    "GET devices/1/capture/": "device_recording",
    "POST devices/1/configuration/": "device_upload",
    "GET ports/": "ports",
    "POST ports/": "port_add",
    "GET ports/1/": "port port_entered",
    "PATCH ports/1/": "port_edit",
    "DELETE ports/1/": "port_delete",
    "POST port-renames/": "port_identify",
    "GET links/": "links device_topology",
    "POST links/": "link_add",
    "DELETE links/1/": "link_delete",
    "GET planned-cables/": "planned_cables",
    "POST planned-cables/": "planned_cable_add",
    "DELETE planned-cables/1/": "planned_cable_delete",
    "POST planned-cables/1/accept/": "planned_cable_accept",
    "POST planned-cables/accept-unplanned/": "cables_accept",
    "GET imports/": "imports",
    "POST imports/": "import_add",
    "GET imports/1/lines/": "import",
    "POST imports/1/confirm/": "import_confirm",
    "GET findings/": "findings",
    "GET findings/1/": "finding",
    "GET checks/": "unchecked",
    "POST maintenance/": "maintenance_start",
    "DELETE maintenance/1/": "maintenance_end",
    "GET networks/1/path/": "path",
    "GET rates/": "top_ports",
    "POST diagnostics/": "path_test device_bundle",
    "GET diagnostics/1/output/": "diagnostic_output",
    "POST diagnostics/1/baseline/": "diagnostic_baseline",
    "POST destinations/1/test/": "destination_test",
    "GET deliveries/": "deliveries",
    "POST changes/": "wizards wizard wizard_step",
    "GET changes/1/script/": "change_script",
    "GET attachments/": "attachments",
    "GET wizards/hyperswap/progress/": "hyperswap",
    "GET drift/": "drift",
    "POST drift/adopt/": "drift_adopt",
    "GET audit/": "audit",
    "GET audit/1/": "audit_record",
    "GET audit/export/": "audit_export",
    "POST audit/verify/": "audit_verify",
    "GET users/1/": "account",
    "POST users/1/reset-second-factor/": "second_factor_reset",
    "DELETE tokens/1/": "token_revoke",
    "DELETE grants/1/": "grant_revoke",
    "GET adoption/1/": "adopt adopt_design",
    "POST replacements/": "replace device_replace",
    "POST replacements/1/checks/": "replacement_check",
    "GET replacements/1/sheet/": "replacement_sheet",
    "POST replacements/1/end/": "replacement_end replacement_finish",
    **{
        f"POST replacements/1/{verb}/": f"replacement_{verb}"
        for verb in ("spare", "confirm", "plan", "reconnect")
    },
    **{f"POST adoption/1/{verb}/": f"adopt_{verb}" for verb in ("read", "keys", "neighbours", "accept")},
    "GET compliance/1/download/": "compliance",
    "GET processes/": "workers",
    "GET portal/health/": "portal_health",
    **{f"POST findings/1/{verb}/": f"finding_{verb}" for verb in ("acknowledge", "accept", "reopen")},
    **{
        f"POST changes/1/{verb}/": f"change_{verb.replace('-', '_')}"
        for verb in ("approve", "apply", "cancel", "resume", "undo", "revert", "plan-again")
    },
    **{
        f"POST wizards/{name}/": f"{name}_wizard {name}_wizard_step"
        for name in ("attach", "hyperswap", "s2d")
    },
}
# Pages named `things`, `thing`, `thing_add`, `thing_edit` and `thing_delete` need no entry above.
BY_SUFFIX = {
    "s": "GET {}s/",
    "": "GET {}s/1/",
    "_add": "POST {}s/",
    "_edit": "PATCH {}s/1/",
    "_delete": "DELETE {}s/1/",
}
# Signing in, and how one does, is for a person at a browser. The rest are for machines already.
WITHOUT_COUNTERPART = {
    *("login", "login_code", "login_provider", "openid_connect_callback", "logout"),
    *("password", "second_factor_add", "second_factor_remove", "recovery_codes"),
    "metrics",
}


def is_served(request):
    method, path = request.split()
    return method.lower() in getattr(resolve(f"/api/v1/{path}").func, "actions", ())


def test_the_api_does_what_every_page_does():
    pages = {name for name in get_resolver().reverse_dict if isinstance(name, str)}
    listed = {page for names in COUNTERPARTS.values() for page in names.split()}
    by_name = {
        page
        for page in pages
        for suffix, request in BY_SUFFIX.items()
        if page.endswith(suffix) and is_served(request.format(page.removesuffix(suffix).replace("_", "-")))
    }
    assert [request for request in COUNTERPARTS if not is_served(request)] == []
    assert sorted(pages - listed - by_name - WITHOUT_COUNTERPART) == [], "Name its counterpart above."


def test_no_lists_queries_grow_with_its_rows(estate):
    admin = person("root", "admin")
    api = api_for(admin)
    fill_every_list(estate, admin)
    switch = estate.devices["sw-a"].pk
    needs = {"search": {"q": "sw"}, "drift": {"device": switch}, "attachments": {"fabric": estate.fabric.pk}}

    def cost(prefix, limit):
        with CaptureQueriesContext(connection) as queries:
            reply = api.get(f"/api/v1/{prefix}/", needs.get(prefix, {}) | {"limit": limit})
        assert reply.status_code == 200, (prefix, reply.content)
        return len(queries), len(reply.json()["results"])

    too_short = set()
    for prefix in LISTS:
        rows = cost(prefix, 1000)[1]
        if rows < 2:
            too_short.add(prefix)
        else:
            assert cost(prefix, rows)[0] == cost(prefix, 1)[0], prefix
    assert too_short == set()
