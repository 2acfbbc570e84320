from rest_framework.routers import SimpleRouter

from telemetry.api import diagnostics, views

router = SimpleRouter()
router.register("findings", views.FindingViewSet)
router.register("checks", views.CheckViewSet, basename="check")
router.register("maintenance", views.MaintenanceViewSet)
router.register("diagnostics", diagnostics.DiagnosticViewSet)
router.register("rates", views.RatesViewSet, basename="rate")
# These add actions to the inventory's resources.
router.register("fabrics", views.FabricHealthViewSet)
router.register("ports", views.PortCountersViewSet)
router.register("networks", views.NetworkPathViewSet)
