from django.urls import path

from portal.status import api, views

urlpatterns = [
    path("portal-health/", views.PortalHealth.as_view(), name="portal_health"),
    path("metrics", api.MetricsView.as_view({"get": "scrape"}), name="metrics"),
]
