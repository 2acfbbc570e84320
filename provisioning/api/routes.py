from rest_framework.routers import SimpleRouter

from provisioning.api import views
from provisioning.wizards import registry

router = SimpleRouter()
router.register("changes", views.ChangeViewSet)
router.register("drift", views.DriftViewSet, basename="drift")
router.registry.extend(registry.router.registry)
