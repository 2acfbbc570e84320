"""The arithmetic of lossless links: headroom, pause time, ECN before PFC, and the RDMA path MTU."""

from math import ceil

# A 4,096-byte RDMA payload and its headers. RoCE never sends more, whatever the MTU.
LARGEST_ROCE_PACKET = 4200

# By Gb/s, the bit times that a sender may take to obey a pause, and those spent in one interface.
_DELAY_BITS = {10: (30_720, 8_192), 25: (40_960, 6_144), 40: (60_416, 24_576), 100: (201_728, 122_880)}
_RESPONSE_QUANTA = {10: 67, 25: 80, 40: 118, 50: 147, 100: 394, 200: 453, 400: 905}
_SIGNAL_METRES_PER_SECOND = 1.98e8
_SPECTRUM_DELAY_BYTES = 819.2
_SONIC_LOSSLESS_MTU = 1024
_GAP_BITS = 160
_PAUSE_FRAME_BITS = 672
_NANOSECONDS_PER_METRE = 5
_LONGEST_PAUSE_BITS = 65_535 * 512

RDMA_PAYLOADS = (256, 512, 1024, 2048, 4096)
RDMA_HEADER_BYTES = 96


def cable_bytes(speed_mbps: int, metres: int) -> int:
    """What a cable holds on a round trip."""
    return ceil(2 * _NANOSECONDS_PER_METRE * metres * speed_mbps / 8000)


def worst_case_headroom(speed_mbps: int, metres: int, largest_frame: int = 9216) -> int | None:
    """Bytes that may still arrive once a port decides to pause. None for a speed with no known delays.

    Vendors ship less than half of this and lose nothing, so it is advice and not a limit.
    """
    delays = _DELAY_BITS.get(speed_mbps // 1000)
    if delays is None:
        return None
    response, interface = delays
    frames = 8 * (largest_frame + LARGEST_ROCE_PACKET) + 2 * _GAP_BITS + _PAUSE_FRAME_BITS
    return ceil((frames + 2 * interface + response) / 8) + cable_bytes(speed_mbps, metres)


def cell_headroom(
    speed_mbps: int, metres: int, cell_bytes: int, *, mtu: int = 9100, small_percent: int
) -> int | None:
    """The `xoff` of SONiC's dynamic buffer model on Spectrum 1 to 3, with a shared headroom pool.

    A packet fills whole cells, so small ones take more room than their bytes. None for an unknown speed.
    """
    quanta = _RESPONSE_QUANTA.get(speed_mbps // 1000)
    if quanta is None:
        return None
    on_cable = 2 * metres * speed_mbps * 1e6 / (8 * _SIGNAL_METRES_PER_SECOND)
    in_flight = mtu + on_cable + _SPECTRUM_DELAY_BYTES + 64 * quanta
    waste = ceil(cell_bytes / 64) if cell_bytes > 128 else 2
    small_bytes = 64 * 100 / (64 * small_percent + (100 - small_percent) * _SONIC_LOSSLESS_MTU)
    occupancy = 1 - small_bytes + small_bytes * waste
    return 1024 * ceil((_SONIC_LOSSLESS_MTU + in_flight * occupancy) / 1024)


def advised_headroom(speed_mbps: int, metres: int) -> int | None:
    return worst_case_headroom(speed_mbps, metres) or cell_headroom(
        speed_mbps, metres, 144, small_percent=100
    )


def least_headroom(speed_mbps: int, metres: int, mtu: int) -> int:
    """What even a sender that obeyed at once would deliver: the cable's contents and the frame under way."""
    return cable_bytes(speed_mbps, metres) + mtu


def most_paused_share(frames: float, seconds: float, speed_mbps: int) -> float:
    """An upper bound on the share of time paused: resume frames are counted too, and pauses end early."""
    return frames * _LONGEST_PAUSE_BITS / (speed_mbps * 1e6 * seconds)


def highest_safe_ecn_threshold(
    buffer_bytes: float, ports: int, priorities: int, headroom_bytes: float, beta: float = 8
) -> float:
    """The minimum ECN threshold below which marking surely precedes a pause.

    From Zhu et al., "Congestion Control for Large-Scale RDMA Deployments", for a dynamic pause threshold.
    """
    queues = ports * priorities
    return beta * (buffer_bytes - queues * headroom_bytes) / (queues * (beta + 1))


def rdma_path_mtu(mtu: int) -> int:
    """The largest RoCE payload that fits in an interface's MTU, or 0."""
    return max((size for size in RDMA_PAYLOADS if size + RDMA_HEADER_BYTES <= mtu), default=0)
