"""Settings of a Windows host that the portal only reads. The defaults are as Microsoft advises."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Tuning:
    load_balancing: str = "HyperVPort"
    packet_direct: bool = False
    switch_wants_sr_iov: bool = False
    # These three hold names of adapters.
    sr_iov: set[str] = field(default_factory=set)
    rsc: set[str] = field(default_factory=set)
    left_bound_to_ip: set[str] = field(default_factory=set)
    requires_signing: bool = False
    migrates_over: str = "Compression"
    migration_bytes_per_second: int = 0
    firmware_mismatch: bool = False

    def switch_features(self) -> dict[str, object]:
        functions = 8 * len(self.sr_iov) * self.switch_wants_sr_iov
        return {
            "PacketDirectEnabled": self.packet_direct,
            "IovEnabled": self.switch_wants_sr_iov,
            "IovSupport": True,
            "IovQueuePairCount": functions,
            "IovVirtualFunctionCount": functions,
        }
