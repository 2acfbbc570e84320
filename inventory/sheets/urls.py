"""Spreadsheets, and the pages for what is entered rather than discovered."""

from django.urls import path

from inventory.sheets import views
from inventory.views import devices, ports

urlpatterns = [
    path("imports/", views.ImportList.as_view(), name="imports"),
    path("imports/add/", views.ImportAdd.as_view(), name="import_add"),
    path("imports/export/", views.Export.as_view(), name="inventory_export"),
    path("imports/<int:pk>/", views.ImportDetail.as_view(), name="import"),
    path("imports/<int:pk>/confirm/", views.ImportConfirm.as_view(), name="import_confirm"),
    path("devices/edit/", devices.BulkEdit.as_view(), name="devices_edit"),
    path("devices/<int:pk>/record/", devices.Record.as_view(), name="device_record"),
    path("devices/<int:pk>/add-port/", ports.PortAdd.as_view(), name="port_add"),
    path("ports/", ports.PortList.as_view(), name="ports"),
    path("ports/<int:pk>/", ports.EnteredPort.as_view(), name="port_entered"),
    path("ports/<int:pk>/edit/", ports.PortEdit.as_view(), name="port_edit"),
    path("ports/<int:pk>/delete/", ports.PortDelete.as_view(), name="port_delete"),
]
