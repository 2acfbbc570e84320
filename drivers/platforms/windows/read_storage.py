"""The host's initiators, and the multipathing that they need."""

import re

from drivers.platforms.windows import queries
from drivers.platforms.windows.read_host import by_name
from drivers.platforms.windows.report import Report
from lossless.storage import Login, Storage, StorageProtocol
from lossless.values import Value

PATH_VERIFICATION = "MPIO path verification"
CLAIMS_ISCSI = "MPIO claims iSCSI disks"
CLAIMED = "MPIO claims"
STARWIND = "StarWind NVMe-oF initiator"
STARWIND_LIMIT = "It splits I/O at 64 KiB. Leave MaxTransferLength alone: raising it causes I/O errors."

_NVME: tuple[StorageProtocol, ...] = ("nvme_rdma", "nvme_tcp")
_NO_MPIO = "Each path would show as a disk. Run Install-WindowsFeature Multipath-IO and restart the host."


class Initiator(Value):
    """Kept in `State.native`."""

    # The addresses at which the iSCSI initiator looks for targets.
    portals: tuple[str, ...] = ()


def on_or_off(enabled: bool) -> str:
    return "on" if enabled else "off"


def read_storage(report: Report) -> tuple[Storage, Initiator]:
    rows = report.rows(queries.SERVICES)
    if rows is None:
        return Storage(), Initiator()
    services = by_name(rows)
    iscsi = "MSiSCSI" in services and services["MSiSCSI"].status == "Running"
    starwind = "StarNVMeoF" in services
    unavailable: dict[StorageProtocol, str] = {"iser": "Windows has no iSER initiator."}
    if report.is_missing(queries.MPIO):
        unavailable |= dict.fromkeys((*_NVME, "iscsi"), _NO_MPIO)
    if not starwind:
        unavailable |= dict.fromkeys(_NVME, f"Windows needs the {STARWIND}, which is not installed.")
    if not iscsi or services["MSiSCSI"].start_type != "Automatic":
        unavailable["iscsi"] = "Start the service MSiSCSI, and set it to start automatically."
    details = _multipathing(report)
    if starwind:
        details[STARWIND] = STARWIND_LIMIT
    ports = report.rows(queries.INITIATOR_PORTS) if iscsi else None
    portals = report.rows(queries.ISCSI_PORTALS) if iscsi else []
    storage = Storage(
        protocols=tuple(each for each in (*_NVME, "iscsi") if each not in unavailable),
        unavailable=unavailable,
        iqn=next((row.node_address for row in ports or () if row.connection_type == "iSCSI"), None),
        logins=None if portals is None else _logins(report) if iscsi else (),
        unlisted=_NVME if starwind else (),
        details=details,
    )
    return storage, Initiator(portals=tuple(sorted({row.target_portal_address for row in portals or ()})))


def _logins(report: Report) -> tuple[Login, ...] | None:
    addresses = []
    for section in (queries.CONNECTIONS, queries.LIVE_CONNECTIONS, queries.LASTING_CONNECTIONS):
        if (rows := report.rows(section)) is None:
            return None
        addresses.append({row.target_address for row in rows})
    held, live, lasting = addresses
    return tuple(
        Login(protocol="iscsi", address=each, live=each in live, survives_reboot=each in lasting)
        for each in sorted(held)
    )


def _multipathing(report: Report) -> dict[str, str]:
    if report.is_missing(queries.MPIO):
        return {}
    details = {}
    row = report.first(queries.MPIO)
    if found := re.search(r": *(Enabled|Disabled)\b", row.line if row else ""):
        details[PATH_VERIFICATION] = on_or_off(found[1] == "Enabled")
    else:
        report.note(queries.MPIO, "the state of path verification is not shown")
    if automatic := report.first(queries.AUTOMATIC_CLAIMS):
        details[CLAIMS_ISCSI] = on_or_off(automatic.iscsi)
    claims = (
        f"{row.vendor_id.strip()} {row.product_id.strip()}" for row in report.rows(queries.CLAIMS) or ()
    )
    # Windows lists its automatic claims among the devices.
    if devices := sorted(claim for claim in claims if not claim.startswith("MSFT20")):
        details[CLAIMED] = ", ".join(devices)
    return details
