from rest_framework.routers import SimpleRouter

from portal.status import api

router = SimpleRouter()
router.register("portal", api.StatusViewSet, basename="portal")
