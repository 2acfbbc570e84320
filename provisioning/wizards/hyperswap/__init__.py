from django.urls import path

from drivers.platforms.flashsystem.hyperswap import KIND
from provisioning.wizards.base import Entry
from provisioning.wizards.hyperswap import api, views

WIZARD = Entry(
    page=views.HyperSwapWizard,
    summary="Join a second FlashSystem enclosure to a system over RDMA, and make the two of them HyperSwap sites.",
    icon="git-compare-arrows",
    api={"wizards/hyperswap": api.HyperSwapViewSet},
    urls=[path("fabrics/<int:pk>/hyperswap/", views.Progress.as_view(), name="hyperswap")],
    cluster_pages={KIND: ("HyperSwap", "hyperswap")},
)
