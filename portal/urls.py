from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import DefaultRouter

from core.api.routes import router as core_routes
from inventory.api.routes import router as inventory_routes
from portal.views import devices, fabrics, history, overview, search
from provisioning.api.routes import router as provisioning_routes
from telemetry.api.routes import router as telemetry_routes

api = DefaultRouter()
api.include_format_suffixes = False
for routes in (inventory_routes, telemetry_routes, provisioning_routes, core_routes):
    api.registry.extend(routes.registry)

api_patterns = [
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
    *api.urls,
]

urlpatterns = [
    path("", overview.Overview.as_view(), name="overview"),
    path("search/", search.Search.as_view(), name="search"),
    path("fabrics/", fabrics.FabricList.as_view(), name="fabrics"),
    path("fabrics/<int:pk>/", fabrics.FabricDetail.as_view(), name="fabric"),
    path("devices/", devices.DeviceList.as_view(), name="devices"),
    path("devices/<int:pk>/", devices.DeviceDetail.as_view(), name="device"),
    path("devices/<int:pk>/past/", devices.DevicePast.as_view(), name="device_past"),
    path("devices/ports/<int:pk>/", devices.PortDetail.as_view(), name="port"),
    path("history/", history.History.as_view(), name="audit"),
    path("history/<int:pk>/", history.Record.as_view(), name="audit_record"),
    re_path(r"^history/export\.(?P<kind>csv|json)$", history.Export.as_view(), name="audit_export"),
    path("history/verify/", history.Verify.as_view(), name="audit_verify"),
    path("jobs/", history.JobList.as_view(), name="jobs"),
    path("api/v1/", include((api_patterns, "api"))),
    *(path("", include(f"{app}.urls")) for app in ("core", "inventory", "telemetry", "provisioning")),
]
