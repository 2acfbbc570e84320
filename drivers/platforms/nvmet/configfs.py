"""Reads nvmet's subsystems and ports. Hosts' files hold DH-HMAC-CHAP keys, so only their names are listed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from ipaddress import ip_address

from pydantic import BaseModel

from drivers.platforms.linux.model import NVMET
from drivers.sections import Sections
from lossless.state import State
from lossless.storage import ANY_INITIATOR, Controller, KnownHost, Portal, Storage, StorageProtocol

SERVICE = "4420"
PROTOCOLS: dict[str, StorageProtocol] = {"rdma": "nvme_rdma", "tcp": "nvme_tcp"}
ANY_HOST = "Any host"
_KEY = "ls nvmet"

SCRIPT = f"""\
nvmet() {{
  for path in {NVMET}/ports/*/subsystems/* {NVMET}/subsystems/*/allowed_hosts/*; do
    [ -e "$path" ] && printf '%s\\n' "$path"
  done
  grep -Hs . {NVMET}/ports/*/addr_tr[ats]* {NVMET}/subsystems/*/attr_allow_any_host \\
    {NVMET}/subsystems/*/namespaces/*/enable
  [ -d {NVMET} ]
}}
section '{_KEY}' nvmet"""

_ATTRIBUTE = re.compile(r"(addr_tr\w+|attr_allow_any_host|enable):(.*)")


class Subsystem(BaseModel):
    open: bool = False
    hosts: list[str] = []
    namespaces: dict[str, bool] = {}


class Listener(BaseModel):
    """One of nvmet's ports. It listens only while it has a subsystem."""

    attributes: dict[str, str] = {}
    subsystems: list[str] = []

    @property
    def protocol(self) -> StorageProtocol | None:
        return PROTOCOLS.get(self.attributes.get("addr_trtype", ""))

    def serves(self, address: str) -> bool:
        """Whether a host that dials the standard port at this address would reach it."""
        try:
            own, asked = ip_address(self.attributes.get("addr_traddr", "")), ip_address(address)
        except ValueError:
            return False
        matches = own == asked or (own.is_unspecified and own.version == asked.version)
        return matches and self.protocol is not None and self.attributes.get("addr_trsvcid") == SERVICE


class Config(BaseModel):
    subsystems: dict[str, Subsystem] = {}
    listeners: dict[str, Listener] = {}


def read(sections: Sections) -> Config | None:
    return sections.parse(_KEY, parse)


def parse(text: str) -> Config:
    subsystems: dict[str, Subsystem] = defaultdict(Subsystem)
    listeners: dict[str, Listener] = defaultdict(Listener)
    for line in text.splitlines():
        parts = line.removeprefix(f"{NVMET}/").split("/")
        found = _ATTRIBUTE.fullmatch(parts[-1])
        match parts:
            case ["ports", number, "subsystems", name]:
                listeners[number].subsystems.append(name)
            case ["subsystems", name, "allowed_hosts", host]:
                subsystems[name].hosts.append(host)
            case ["ports", number, _] if found:
                listeners[number].attributes[found[1]] = found[2].strip()
            case ["subsystems", name, _] if found:
                subsystems[name].open = found[2] == "1"
            case ["subsystems", name, "namespaces", number, _] if found:
                subsystems[name].namespaces[number] = found[2] == "1"
            case _:
                raise ValueError(line)
    return Config(subsystems=dict(subsystems), listeners=dict(listeners))


def storage_of(config: Config, state: State) -> Storage:
    """A volume is a subsystem, since a host that is admitted gets all of its namespaces."""
    admitted = defaultdict(list)
    for name, subsystem in sorted(config.subsystems.items()):
        for host in [ANY_INITIATOR] if subsystem.open else subsystem.hosts:
            admitted[host].append(name)
    unavailable: dict[StorageProtocol, str] = dict.fromkeys(("iser", "iscsi"), "nvmet serves NVMe alone.")
    if state.adapters and all(adapter.transports == ("none",) for adapter in state.adapters):
        unavailable["nvme_rdma"] = "The target has no RDMA adapter."
    only = next(iter(config.subsystems)) if len(config.subsystems) == 1 else None
    return Storage(
        protocols=tuple(each for each in PROTOCOLS.values() if each not in unavailable),
        unavailable=unavailable,
        controllers=(Controller(name=state.hostname or "nvmet", ports=tuple(state.port_by_name), nqn=only),),
        portals=tuple(_portals(config, state)),
        hosts=tuple(
            KnownHost(
                name=ANY_HOST if host == ANY_INITIATOR else host, initiators=(host,), volumes=tuple(names)
            )
            for host, names in sorted(admitted.items())
        ),
        volumes=tuple(
            name for name, each in sorted(config.subsystems.items()) if any(each.namespaces.values())
        ),
        details={
            f"Namespace {number} of {name}": "disabled"
            for name, subsystem in config.subsystems.items()
            for number, enabled in subsystem.namespaces.items()
            if not enabled
        },
    )


def _portals(config: Config, state: State) -> Iterator[Portal]:
    for port in state.ports:
        for address in (each.cidr.partition("/")[0] for each in port.addresses if port.kind != "management"):
            there = [each for each in config.listeners.values() if each.serves(address)]
            listening = [each for each in there if each.subsystems]
            if protocols := {each.protocol for each in listening or there if each.protocol}:
                yield Portal(
                    address=address,
                    port=port.name,
                    protocols=tuple(sorted(protocols)),
                    active=bool(listening),
                )
