from provisioning.wizards.adopt import api, views
from provisioning.wizards.base import Entry

WIZARD = Entry(
    page=views.Devices,
    summary="Start from a few devices, add their neighbours, and accept the design that they already follow. "
    "It only reads.",
    icon="scan-search",
    api={"adoption": api.AdoptionViewSet},
    urls=views.URLS,
)
