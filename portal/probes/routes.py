from rest_framework.routers import SimpleRouter

from portal.probes import views

router = SimpleRouter()
router.register("processes", views.ProcessViewSet)
router.register("worker-groups", views.AssignmentViewSet, basename="worker-group")
