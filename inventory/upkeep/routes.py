from rest_framework.routers import SimpleRouter

from inventory.upkeep import api

router = SimpleRouter()
router.register("planned-cables", api.PlannedCableViewSet)
router.register("port-renames", api.PortRenameViewSet, basename="port-rename")
