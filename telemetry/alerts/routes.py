from rest_framework.routers import SimpleRouter

from telemetry.alerts import api

router = SimpleRouter()
router.register("destinations", api.DestinationViewSet)
router.register("deliveries", api.DeliveryViewSet)
