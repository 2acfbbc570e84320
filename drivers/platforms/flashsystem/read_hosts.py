"""Hosts as the array has them registered, with their logins and volumes."""

from collections import defaultdict
from operator import itemgetter

from drivers.platforms.flashsystem import facts, fields
from drivers.platforms.flashsystem.cli import DELIMITED, Listings, Row, pairs
from drivers.platforms.flashsystem.model import Array, Registration
from lossless.storage import KnownHost, Storage, StorageProtocol

HOSTS = f"svcinfo lshost {DELIMITED}"
_LOGINS = f"svcinfo lshostiplogin {DELIMITED}"
_VOLUMES = f"svcinfo lsvdisk {DELIMITED}"
_MAPPINGS = f"svcinfo lshostvdiskmap {DELIMITED}"
LISTINGS = (HOSTS, _LOGINS, _VOLUMES, _MAPPINGS)

_NVME: dict[str, StorageProtocol] = {"rdmanvme": "nvme_rdma", "tcpnvme": "nvme_tcp"}
_NOT_ETHERNET = ("fcscsi", "fcnvme", "nvme", "sas")


class HostReader:
    """Made once `LISTINGS` are fetched. `read` needs `commands` fetched as well."""

    def __init__(self, listings: Listings) -> None:
        def host(row: Row) -> tuple[str, Registration, str, str | None]:
            protocol = row.get("protocol", "")
            registration = Registration(site=fields.number(row["site_id"]))
            detail = None if protocol in _NOT_ETHERNET else f"svcinfo lshost {int(row['id'])}"
            return row["name"], registration, protocol, detail

        self._listings = listings
        self._hosts = listings.rows(HOSTS, host)
        self.commands = [detail for *_, detail in self._hosts or () if detail]

    def read(self, array: Array) -> Storage:
        """Adds the hosts to the array as well."""
        listings = self._listings
        volumes = listings.rows(_VOLUMES, itemgetter("name"))
        mappings = listings.rows(_MAPPINGS, itemgetter("name", "vdisk_name"))
        mapped: dict[str, set[str]] = defaultdict(set)
        for name, volume in mappings or ():
            mapped[name].add(volume)
        logins = defaultdict(list)
        for name, count, kind in (
            listings.rows(_LOGINS, itemgetter("host_name", "login_count", "login_protocol")) or ()
        ):
            logins[name].append(f"{count} by {kind}")
        hosts, details, whole = [], {}, self._hosts is not None and mappings is not None
        for name, registration, protocol, command in self._hosts or ():
            view = listings.parse(command, _detail) if command else []
            whole = whole and view is not None
            last = dict(view or ())
            array.hosts[name] = registration.replace(portset=last.get("portset_name", ""))
            by_iqn: StorageProtocol = "iser" if any("iSER" in each for each in logins[name]) else "iscsi"
            hosts.append(
                KnownHost(
                    name=name,
                    protocol=_NVME.get(protocol) or (by_iqn if "iscsi_name" in last else None),
                    initiators=tuple(value for key, value in view or () if key in ("nqn", "iscsi_name")),
                    volumes=tuple(sorted(mapped[name])),
                )
            )
            if registration.site:
                details[facts.host_site(name)] = str(registration.site)
            if hosts[-1].initiators:
                nodes = (
                    f"on {last.get('node_logged_in_count', 'unknown')} of {len(array.canisters)} canisters"
                )
                details[f"Logins of {name}"] = ", ".join([last["status"], *logins[name], nodes])
        return Storage(
            hosts=tuple(hosts) if whole else None,
            volumes=None if volumes is None else tuple(volumes),
            details=details,
        )


def _detail(text: str) -> list[tuple[str, str]]:
    view = pairs(text)
    if "status" not in dict(view):
        raise ValueError("not a host")
    return view
