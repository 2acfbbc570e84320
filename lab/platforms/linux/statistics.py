"""The lab's traffic counters under the names that ethtool and sysfs give them."""

from lab.platforms.linux.kernel import Nic
from lab.traffic import STORM_PAUSES, PortCounters

# So that a storm's pauses fill the whole second, as those of a stuck receiver do.
_MICROSECONDS_PER_PAUSE = 1_000_000 // STORM_PAUSES
_REQUEST_BYTES = 2**17


def ethtool_statistics(nic: Nic, count: PortCounters) -> dict[str, int]:
    # The netdev's own byte counters miss RDMA, which bypasses it.
    shared = {"rx_bytes": 0, "tx_bytes": 0}
    return shared | (_mlx4(nic, count) if nic.card.mlx4 else _mlx5(nic, count))


def _mlx5(nic: Nic, count: PortCounters) -> dict[str, int]:
    shown = {
        "rx_out_of_buffer": 0,
        "rx_crc_errors_phy": count("crc_errors"),
        "tx_bytes_phy": count("tx_bytes"),
        "rx_bytes_phy": count("rx_bytes"),
        "rx_oversize_pkts_phy": count("oversize"),
        "rx_symbol_err_phy": 0,
        "rx_pcs_symbol_err_phy": 0,
        "rx_corrected_bits_phy": 0,
        "rx_pause_ctrl_phy": count("rx_pfc") + count("rx_global_pause"),
        "tx_pause_ctrl_phy": count("tx_pfc") + count("tx_global_pause"),
        "rx_discards_phy": count("rx_drops"),
        "tx_discards_phy": count("tx_drops"),
        "tx_errors_phy": 0,
        "link_down_events_phy": count("link_flaps"),
    }
    for priority in range(8):
        shown[f"rx_prio{priority}_bytes"] = count("rx_bytes", priority)
        shown[f"rx_prio{priority}_packets"] = count("rx_packets", priority)
        shown[f"rx_prio{priority}_discards"] = count("rx_drops", priority)
        shown[f"tx_prio{priority}_bytes"] = count("tx_bytes", priority)
        shown[f"tx_prio{priority}_packets"] = count("tx_packets", priority)
    pauses = {f"prio{each}": (count("rx_pfc", each), count("tx_pfc", each)) for each in sorted(nic.pfc)}
    if nic.rx_pause or nic.tx_pause:
        pauses["global"] = count("rx_global_pause"), count("tx_global_pause")
    for label, frames in pauses.items():
        for direction, total in zip(("rx", "tx"), frames, strict=True):
            shown[f"{direction}_{label}_pause"] = total
            shown[f"{direction}_{label}_pause_duration"] = total * _MICROSECONDS_PER_PAUSE
    return shown | {"tx_pause_storm_warning_events": 0, "tx_pause_storm_error_events": 0}


def _mlx4(nic: Nic, count: PortCounters) -> dict[str, int]:
    shown = {
        "rx_errors": count("crc_errors") + count("oversize"),
        "tx_errors": 0,
        "rx_dropped": count("rx_drops"),
        "tx_dropped": count("tx_drops"),
        "rx_crc_errors": count("crc_errors"),
    }
    for priority in sorted(nic.pfc):
        shown[f"rx_pause_prio_{priority}"] = count("rx_pfc", priority)
        shown[f"tx_pause_prio_{priority}"] = count("tx_pfc", priority)
    if nic.rx_pause or nic.tx_pause:
        shown |= {"rx_pause": count("rx_global_pause"), "tx_pause": count("tx_global_pause")}
    for priority in range(8):
        shown[f"rx_prio_{priority}_bytes"] = count("rx_bytes", priority)
        shown[f"tx_prio_{priority}_bytes"] = count("tx_bytes", priority)
    return shown


def rdma_statistics(nic: Nic, count: PortCounters) -> dict[str, int]:
    """By path under the RDMA port's directory. Data is counted in units of four bytes."""
    shown = {
        "counters/port_rcv_data": count("rx_bytes") // 4,
        "counters/port_xmit_data": count("tx_bytes") // 4,
    }
    hardware = {
        "lifespan": 12,
        "np_ecn_marked_roce_packets": count("ecn_marks"),
        "np_cnp_sent": count("cnp_sent"),
        "rp_cnp_handled": count("cnp_handled"),
        "rp_cnp_ignored": 0,
        "out_of_buffer": 0,
        "out_of_sequence": 0,
        "packet_seq_err": count("retransmits"),
        "local_ack_timeout_err": 0,
        "rx_read_requests": count("tx_bytes") // _REQUEST_BYTES,
        "rx_write_requests": count("rx_bytes") // _REQUEST_BYTES,
        "req_cqe_error": 0,
        "resp_cqe_error": 0,
    }
    return shown if nic.card.mlx4 else shown | {f"hw_counters/{name}": n for name, n in hardware.items()}
