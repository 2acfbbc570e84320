from rest_framework.routers import SimpleRouter

from portal.compliance import api

router = SimpleRouter()
router.register("compliance", api.ComplianceViewSet, basename="compliance")
