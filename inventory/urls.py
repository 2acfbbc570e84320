"""Pages that show health as well (fabrics, devices and ports) are in `portal`."""

from django.urls import include, path

from inventory.views import credentials, devices, fabrics, grants, links, networks, profiles

urlpatterns = [
    path("", include("inventory.access_urls")),
    path("fabrics/add/", fabrics.FabricAdd.as_view(), name="fabric_add"),
    path("fabrics/<int:pk>/settings/", fabrics.FabricEdit.as_view(), name="fabric_edit"),
    path("fabrics/<int:pk>/delete/", fabrics.FabricDelete.as_view(), name="fabric_delete"),
    path("fabrics/<int:pk>/discover/", fabrics.FabricDiscover.as_view(), name="fabric_discover"),
    path("fabrics/<int:pk>/discovery/", fabrics.Discovery.as_view(), name="fabric_discovery"),
    path("roles/", grants.GrantList.as_view(), name="grants"),
    path("roles/add/", grants.GrantAdd.as_view(), name="grant_add"),
    path("roles/<int:pk>/revoke/", grants.GrantRevoke.as_view(), name="grant_revoke"),
    path("credentials/", credentials.CredentialList.as_view(), name="credentials"),
    path("credentials/add/", credentials.CredentialEdit.as_view(), name="credential_add"),
    path("credentials/<int:pk>/edit/", credentials.CredentialEdit.as_view(), name="credential_edit"),
    path("credentials/<int:pk>/delete/", credentials.CredentialDelete.as_view(), name="credential_delete"),
    path("devices/add/", devices.DeviceEdit.as_view(), name="device_add"),
    path("devices/<int:pk>/edit/", devices.DeviceEdit.as_view(), name="device_edit"),
    path(
        "devices/<int:pk>/controllers/<int:controller>/",
        devices.EndpointEdit.as_view(),
        name="device_endpoint",
    ),
    path("devices/<int:pk>/delete/", devices.DeviceDelete.as_view(), name="device_delete"),
    path("devices/<int:pk>/test-access/", devices.TestAccess.as_view(), name="device_test"),
    path("devices/<int:pk>/confirm-key/", devices.ConfirmKey.as_view(), name="device_confirm_key"),
    path("devices/<int:pk>/discover/", devices.Discover.as_view(), name="device_discover"),
    path("devices/<int:pk>/capture/", devices.StartCapture.as_view(), name="device_capture"),
    path("devices/<int:pk>/recording/", devices.DownloadCapture.as_view(), name="device_recording"),
    path("devices/<int:pk>/upload/", devices.Upload.as_view(), name="device_upload"),
    path("cables/", links.LinkList.as_view(), name="links"),
    path("cables/add/", links.LinkAdd.as_view(), name="link_add"),
    path("cables/<int:pk>/delete/", links.LinkDelete.as_view(), name="link_delete"),
    path("profiles/", profiles.ProfileList.as_view(), name="profiles"),
    path("profiles/add/", profiles.ProfileEdit.as_view(), name="profile_add"),
    path("profiles/<int:pk>/", profiles.ProfileDetail.as_view(), name="profile"),
    path("profiles/<int:pk>/edit/", profiles.ProfileEdit.as_view(), name="profile_edit"),
    path("profiles/<int:pk>/delete/", profiles.ProfileDelete.as_view(), name="profile_delete"),
    path("networks/", networks.NetworkList.as_view(), name="networks"),
    path("networks/add/", networks.NetworkEdit.as_view(), name="network_add"),
    path("networks/<int:pk>/", networks.NetworkDetail.as_view(), name="network"),
    path("networks/<int:pk>/edit/", networks.NetworkEdit.as_view(), name="network_edit"),
    path("networks/<int:pk>/delete/", networks.NetworkDelete.as_view(), name="network_delete"),
]
