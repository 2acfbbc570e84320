from django.urls import path

from provisioning.wizards.attach import api, views
from provisioning.wizards.base import Entry

WIZARD = Entry(
    page=views.AttachWizard,
    summary="Connect a host to an array over NVMe/RDMA, NVMe/TCP, iSER or iSCSI, "
    "setting up the host, the switches between them and the array's ports.",
    icon="hard-drive-download",
    api={"wizards/attach": api.AttachViewSet, "attachments": api.AttachmentViewSet},
    urls=[path("fabrics/<int:pk>/attachments/", views.Attachments.as_view(), name="attachments")],
)
