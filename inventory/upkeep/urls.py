from django.urls import path

from inventory.upkeep import views

urlpatterns = [
    path("cables/plan/", views.PlannedCableList.as_view(), name="planned_cables"),
    path("cables/plan/add/", views.PlannedCableAdd.as_view(), name="planned_cable_add"),
    path("cables/plan/<int:pk>/delete/", views.PlannedCableDelete.as_view(), name="planned_cable_delete"),
    path("cables/plan/<int:pk>/accept/", views.PlannedCableAccept.as_view(), name="planned_cable_accept"),
    path("fabrics/<int:pk>/accept-cables/", views.CablesAccept.as_view(), name="cables_accept"),
    path("devices/ports/<int:pk>/renamed/", views.PortIdentify.as_view(), name="port_identify"),
]
