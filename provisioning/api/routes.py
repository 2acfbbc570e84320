from rest_framework.routers import SimpleRouter

from provisioning.api import views

router = SimpleRouter()
router.register("changes", views.ChangeViewSet)
router.register("drift", views.DriftViewSet, basename="drift")
