from rest_framework.routers import SimpleRouter

from inventory.sheets import api

router = SimpleRouter()
router.register("imports", api.ImportViewSet)
router.register("fabrics", api.SheetViewSet, basename="fabric-export")
router.register("search", api.SearchViewSet, basename="search")
