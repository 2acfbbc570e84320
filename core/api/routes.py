from rest_framework.routers import SimpleRouter

from core.api import accounts, views

router = SimpleRouter()
router.register("jobs", views.JobViewSet)
router.register("audit", views.AuditViewSet, basename="audit")
router.register("users", accounts.UserViewSet)
router.register("tokens", accounts.TokenViewSet, basename="token")
