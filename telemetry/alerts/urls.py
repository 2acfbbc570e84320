from django.urls import path

from telemetry.alerts import views
from telemetry.models import Destination

urlpatterns = [
    path("alerts/", views.DestinationList.as_view(), name="destinations"),
    path("alerts/log/", views.DeliveryList.as_view(), name="deliveries"),
    *(
        path(f"alerts/add/{kind}/", views.DestinationEdit.as_view(), {"kind": kind}, name="destination_add")
        for kind in Destination.Kind.values
    ),
    path("alerts/<int:pk>/", views.DestinationDetail.as_view(), name="destination"),
    path("alerts/<int:pk>/edit/", views.DestinationEdit.as_view(), name="destination_edit"),
    path("alerts/<int:pk>/test/", views.DestinationTest.as_view(), name="destination_test"),
    path("alerts/<int:pk>/delete/", views.DestinationDelete.as_view(), name="destination_delete"),
]
