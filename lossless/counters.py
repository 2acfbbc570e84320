"""Counter names and one poll's readings. A counter that a platform lacks is absent, never 0."""

from dataclasses import dataclass, field
from enum import StrEnum


class Counter(StrEnum):
    RX_BYTES = "rx_bytes"
    TX_BYTES = "tx_bytes"
    # Received: the peer told this port to stop. Sent: this port's own buffer was filling.
    RX_PAUSE = "rx_pause"
    TX_PAUSE = "tx_pause"
    RX_PAUSE_MICROSECONDS = "rx_pause_us"
    TX_PAUSE_MICROSECONDS = "tx_pause_us"
    # Marked by a switch, or received with a mark by a NIC.
    ECN_MARKS = "ecn_marks"
    CNP_SENT = "cnp_sent"
    CNP_HANDLED = "cnp_handled"
    RX_DROPS = "rx_drops"
    TX_DROPS = "tx_drops"
    RX_ERRORS = "rx_errors"
    TX_ERRORS = "tx_errors"
    CRC_ERRORS = "crc_errors"
    FEC_CORRECTED = "fec_corrected"
    FEC_UNCORRECTED = "fec_uncorrected"
    LINK_FLAPS = "link_flaps"
    WATCHDOG_EVENTS = "watchdog_events"
    RDMA_RX_BYTES = "rdma_rx_bytes"
    RDMA_TX_BYTES = "rdma_tx_bytes"
    RDMA_RETRANSMITS = "rdma_retransmits"
    RDMA_ERRORS = "rdma_errors"
    # Requests that the port received.
    RDMA_READS = "rdma_reads"
    RDMA_WRITES = "rdma_writes"
    # The rest are gauges. A watermark is the most that was held since the device last cleared it.
    RX_BUFFER_WATERMARK = "rx_buffer_watermark"
    TX_BUFFER_WATERMARK = "tx_buffer_watermark"
    HEADROOM_WATERMARK = "headroom_watermark"
    TX_QUEUE_DEPTH = "tx_queue_depth"
    RDMA_COMPLETION_QUEUES = "rdma_completion_queues"
    RDMA_MEMORY_REGIONS = "rdma_memory_regions"
    RDMA_QUEUE_PAIRS = "rdma_queue_pairs"
    RDMA_CONNECTIONS = "rdma_connections"

    def on(self, priority: int) -> str:
        """The name of this counter for one priority. The plain name is the whole port's."""
        return f"{self.value}.{priority}"


BYTE_GAUGES = frozenset(
    {
        Counter.RX_BUFFER_WATERMARK,
        Counter.TX_BUFFER_WATERMARK,
        Counter.HEADROOM_WATERMARK,
        Counter.TX_QUEUE_DEPTH,
    }
)
GAUGES = BYTE_GAUGES | {
    Counter.RDMA_COMPLETION_QUEUES,
    Counter.RDMA_MEMORY_REGIONS,
    Counter.RDMA_QUEUE_PAIRS,
    Counter.RDMA_CONNECTIONS,
}


def is_gauge(name: str) -> bool:
    """Whether a name, with or without a priority, is of a level that can fall, not of a running total."""
    return name.partition(".")[0] in GAUGES


@dataclass(frozen=True, slots=True, kw_only=True)
class Counters:
    """Running totals and the levels of gauges, by port name, then by counter name."""

    ports: dict[str, dict[str, int]]
    uptime_seconds: float | None = None
    # Counter names that wrap at 2**32.
    narrow: frozenset[str] = frozenset()
    # For a device that brings its totals up to date only this often. Polling it faster would show spikes.
    refresh_seconds: float = 0
    problems: tuple[str, ...] = field(default=())
