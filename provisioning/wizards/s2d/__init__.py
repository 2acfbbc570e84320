from provisioning.wizards.base import Entry
from provisioning.wizards.s2d import api, views

WIZARD = Entry(
    page=views.ClusterWizard,
    summary="Give Windows nodes and their switch ports a lossless storage network, switched or switchless, "
    "or add a node that is the same as the others.",
    icon="boxes",
    api={"wizards/s2d": api.ClusterViewSet},
)
