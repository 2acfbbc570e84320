from provisioning.wizards.base import Entry
from provisioning.wizards.replace import api, views

WIZARD = Entry(
    page=views.Choose,
    summary="Put a spare in a device's place. It keeps the history, gets the storage settings, "
    "and is checked against the old cables and paths.",
    icon="replace",
    api={"replacements": api.ReplacementViewSet},
    urls=views.URLS,
)
