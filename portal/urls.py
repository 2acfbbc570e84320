from django.urls import include, path, re_path

from portal.views import devices, fabrics, history, overview, search

_PARTS = (
    "core",
    "inventory",
    "inventory.sheets",
    "inventory.upkeep",
    "telemetry",
    "telemetry.alerts",
    "provisioning",
    "provisioning.files",
    "portal.compliance",
    "portal.probes",
    "portal.status",
)

urlpatterns = [
    path("", overview.Overview.as_view(), name="overview"),
    path("search/", search.Search.as_view(), name="search"),
    path("fabrics/", fabrics.FabricList.as_view(), name="fabrics"),
    path("fabrics/<int:pk>/", fabrics.FabricDetail.as_view(), name="fabric"),
    path("devices/", devices.DeviceList.as_view(), name="devices"),
    path("devices/<int:pk>/", devices.DeviceDetail.as_view(), name="device"),
    path("devices/<int:pk>/past/", devices.DevicePast.as_view(), name="device_past"),
    path("devices/<int:pk>/topology/", devices.DeviceTopology.as_view(), name="device_topology"),
    path("devices/ports/<int:pk>/", devices.PortDetail.as_view(), name="port"),
    path("history/", history.History.as_view(), name="audit"),
    path("history/<int:pk>/", history.Record.as_view(), name="audit_record"),
    re_path(r"^history/export\.(?P<kind>csv|json)$", history.Export.as_view(), name="audit_export"),
    path("history/verify/", history.Verify.as_view(), name="audit_verify"),
    path("jobs/", history.JobList.as_view(), name="jobs"),
    path("api/v1/", include("portal.api.urls")),
    *(path("", include(f"{part}.urls")) for part in _PARTS),
]
handler500 = "portal.probes.outage.server_error"
