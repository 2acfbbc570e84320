"""The ConnectX drivers' module parameters, which hold a host's QoS and are read only at boot."""

from collections.abc import Mapping

from drivers.platforms.esxi.model import Module
from lossless.state import Ecn, Settings
from lossless.values import UNSUPPORTED

CORE, RDMA, CONNECTX_3 = "nmlx5_core", "nmlx5_rdma", "nmlx4_en"
# By the driver that an uplink names. The first module of each holds PFC.
MODULES_OF = {CORE: (CORE, RDMA), CONNECTX_3: (CONNECTX_3,)}
TRUST_STATES = {"pcp": 1, "dscp": 2}
_NEGOTIATING_MODES = (1, 3)


def loaded_file(module: str) -> str:
    """No documented command shows the options that a module is running with.

    So before staging new ones, Dropless notes the old ones on the RAM disk, which a boot empties.
    """
    return f"/var/run/dropless-{module}"


def number(options: str, name: str) -> int | None:
    """None when it is unset. Raises ValueError unless it is one number."""
    values = [word.partition("=")[2] for word in options.split() if word.partition("=")[0] == name]
    return int(values[-1], 0) if values else None


def checked(options: str) -> str:
    """Raises ValueError unless every parameter that Dropless reads is a number."""
    for name in ("dcbx", "pfctx", "pfcrx", "trust_state", "ecn", "dscp_force", "pcp_force"):
        number(options, name)
    return options.strip()


def with_values(options: str, values: Mapping[str, str]) -> str:
    """Every other option stays as it is spelt, since setting any replaces the whole string."""
    kept = (word for word in options.split() if word.partition("=")[0] not in values)
    return " ".join([*kept, *(f"{name}={value}" for name, value in values.items())])


def negotiates(options: str) -> bool:
    return number(options, "dcbx") in _NEGOTIATING_MODES


def pfc_in(options: str) -> tuple[int, ...] | None:
    """None when the options leave PFC alone."""
    send, receive = number(options, "pfctx"), number(options, "pfcrx")
    if send is None and receive is None:
        return None
    return tuple(priority for priority in range(8) if ((send or 0) & (receive or 0)) >> priority & 1)


def marking_in(driver: str, modules: Mapping[str, Module]) -> Settings:
    """Trust, marking and ECN. What another driver does about them is unknown."""
    if driver != CORE or not {CORE, RDMA} <= modules.keys():
        return Settings()
    core, rdma = modules[CORE].options, modules[RDMA].options
    by_dscp = number(core, "trust_state") == TRUST_STATES["dscp"]
    dscp, pcp, ecn = number(rdma, "dscp_force"), number(rdma, "pcp_force"), number(core, "ecn")
    dscp = dscp if dscp in range(64) else 0
    # Its default differs between releases of the driver.
    marks = None if ecn is None else dict.fromkeys(range(8) if ecn else (), Ecn())
    return Settings(
        trust="dscp" if by_dscp else "pcp",
        pcp_map={priority: priority for priority in range(8)},
        dscp_map={each: each >> 3 for each in range(64)},
        rdma_dscp=dscp,
        rdma_priority=pcp if pcp in range(8) else (dscp or 0) >> 3 if by_dscp else 0,
        ecn=marks if "ecn" in modules[CORE].parameters else UNSUPPORTED,
    )
