from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import DefaultRouter

from core.api.routes import router as core_routes
from inventory.api.routes import router as inventory_routes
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
    path("api/v1/", include((api_patterns, "api"))),
    *(path("", include(f"{app}.urls")) for app in ("core", "telemetry", "provisioning")),
]
