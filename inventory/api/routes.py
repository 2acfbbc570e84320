from rest_framework.routers import SimpleRouter

from inventory.api import jump_hosts, views

router = SimpleRouter()
router.register("fabrics", views.FabricViewSet)
router.register("credentials", views.CredentialViewSet)
router.register("jump-hosts", jump_hosts.JumpHostViewSet)
router.register("devices", views.DeviceViewSet)
router.register("states", views.StateRecordViewSet, basename="state")
router.register("adapters", views.AdapterViewSet)
router.register("ports", views.PortViewSet)
router.register("links", views.LinkViewSet)
router.register("profiles", views.ProfileViewSet)
router.register("networks", views.NetworkViewSet)
router.register("grants", views.GrantViewSet)
