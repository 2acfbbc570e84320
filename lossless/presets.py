"""Ready-made profiles to start from, by key."""

from lossless.profile import EcnDesign, Profile, TrafficClass


def _half_for_storage(priority: int, dscp: int) -> tuple[TrafficClass, ...]:
    return (
        TrafficClass(purpose="storage", priority=priority, percent=50, dscp=dscp),
        TrafficClass(purpose="default", priority=0, percent=50),
    )


def _with_cluster(storage: int, cluster: int) -> tuple[TrafficClass, ...]:
    return (
        TrafficClass(purpose="storage", priority=3, percent=storage),
        TrafficClass(purpose="cluster", priority=7, percent=cluster),
        TrafficClass(purpose="default", priority=0, percent=100 - storage - cluster),
    )


_S2D = Profile(
    name="Storage Spaces Direct",
    transport="roce_v2",
    flow_control="pfc",
    marking="pcp",
    classes=_with_cluster(50, 2),
)
_NVME = Profile(
    name="NVMe/RDMA",
    transport="roce_v2",
    flow_control="pfc",
    marking="dscp",
    classes=_half_for_storage(3, 26),
    ecn=EcnDesign(min_kilobytes=150, max_kilobytes=1500, cnp_dscp=48),
    watchdog=True,
)

PRESETS: dict[str, Profile] = {
    "s2d": _S2D,
    "nvme_rdma": _NVME,
    "split_60_30_10": _S2D.replace(
        name="Storage 60, cluster 30, management 10", classes=_with_cluster(60, 30)
    ),
    "dscp_46": _NVME.replace(name="DSCP 46", classes=_half_for_storage(5, 46)),
    "global_pause": Profile(
        name="Global pause", transport="roce_v2", flow_control="global_pause", marking="none"
    ),
    "ecn_only": _NVME.replace(name="ECN only", flow_control="none", watchdog=False),
    "iwarp": Profile(name="iWARP", transport="iwarp", flow_control="none", marking="none"),
    "tcp": Profile(name="TCP", transport="tcp", flow_control="none", marking="none"),
}
