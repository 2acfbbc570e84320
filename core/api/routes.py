from rest_framework.routers import SimpleRouter

from core.api import views

router = SimpleRouter()
router.register("jobs", views.JobViewSet)
router.register("audit", views.AuditViewSet, basename="audit")
router.register("users", views.UserViewSet)
router.register("tokens", views.TokenViewSet, basename="token")
