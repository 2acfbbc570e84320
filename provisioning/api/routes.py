from rest_framework.routers import SimpleRouter

from provisioning.api import views
from provisioning.files import api as files
from provisioning.wizards import registry

router = SimpleRouter()
router.register("changes", views.ChangeViewSet)
router.register("drift", views.DriftViewSet, basename="drift")
router.register("fabric-files", files.FabricFileViewSet, basename="fabric-file")
router.register("fabrics", files.FabricExportViewSet)
router.registry.extend(registry.router.registry)
