from django.urls import path, re_path
from rest_framework.routers import DefaultRouter

from core.api.routes import router as core_routes
from inventory.api.routes import router as inventory_routes
from inventory.sheets.routes import router as sheet_routes
from inventory.upkeep.routes import router as upkeep_routes
from portal.api.views import Docs, NoSuchPath, Schema
from portal.compliance.routes import router as compliance_routes
from portal.probes.routes import router as process_routes
from portal.status.routes import router as status_routes
from provisioning.api.routes import router as provisioning_routes
from telemetry.alerts.routes import router as alert_routes
from telemetry.api.routes import router as telemetry_routes

app_name = "api"

api = DefaultRouter()
api.include_format_suffixes = False
for routes in (
    inventory_routes,
    sheet_routes,
    upkeep_routes,
    telemetry_routes,
    alert_routes,
    provisioning_routes,
    core_routes,
    status_routes,
    process_routes,
    compliance_routes,
):
    api.registry.extend(routes.registry)

urlpatterns = [
    path("schema/", Schema.as_view(), name="schema"),
    path("docs/", Docs.as_view(), name="docs"),
    *api.urls,
    # Without its last slash, a path is still redirected.
    re_path(r"^[\s\S]+/$", NoSuchPath.as_view()),
]
