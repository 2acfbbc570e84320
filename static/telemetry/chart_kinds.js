// Which charts there are. An optional one is left out where nothing reports it.
const BITS = { unit: "b/s", scale: 8 };
const PAUSED = { unit: "%", scale: 1e-4 };

export const KINDS = {
  port: [
    { title: "Throughput", ...BITS, lines: { rx_bytes: "In", tx_bytes: "Out", rdma_rx_bytes: "RDMA in", rdma_tx_bytes: "RDMA out" } },
    { title: "Pause frames", lines: { rx_pause: "Received", tx_pause: "Sent", watchdog_events: "Watchdog events" } },
    { title: "Time paused", ...PAUSED, lines: { rx_pause_us: "By the peer", tx_pause_us: "Pausing the peer" } },
    { title: "ECN and CNP", lines: { ecn_marks: "ECN marks", cnp_sent: "CNPs sent", cnp_handled: "CNPs handled" } },
    { title: "Drops", lines: { rx_drops: "In", tx_drops: "Out", rdma_retransmits: "RDMA retransmissions" } },
    { title: "Errors", lines: { rx_errors: "In", tx_errors: "Out", crc_errors: "CRC", fec_uncorrected: "FEC", rdma_errors: "RDMA", link_flaps: "Link flaps" } },
    { title: "Corrected by FEC", optional: true, lines: { fec_corrected: "Corrected" } },
    { title: "Buffers", optional: true, unit: "B", lines: { rx_buffer_watermark: "Ingress watermark", tx_buffer_watermark: "Egress watermark", headroom_watermark: "Headroom watermark", tx_queue_depth: "Queue depth" } },
    { title: "RDMA requests", optional: true, lines: { rdma_reads: "Reads", rdma_writes: "Writes" } },
    { title: "RDMA resources", optional: true, unit: "", lines: { rdma_completion_queues: "Completion queues", rdma_memory_regions: "Memory regions", rdma_queue_pairs: "Queue pairs", rdma_connections: "Connections" } },
  ],
  // A line for each port. Of two counters, the first is for ports that the path leaves by, the second for those it arrives at.
  path: [
    { title: "Throughput", ...BITS, along: ["tx_bytes", "rx_bytes"] },
    { title: "Drops", along: ["tx_drops", "rx_drops"] },
    { title: "Pause frames sent", along: ["tx_pause"] },
    { title: "Pause frames received", along: ["rx_pause"] },
    { title: "ECN marks", along: ["ecn_marks"] },
    { title: "CRC errors", along: ["crc_errors"] },
  ],
};
