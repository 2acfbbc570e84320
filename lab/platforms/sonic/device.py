"""The switch: its programs, and what it reports."""

import json
import random
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial

from lab.faults import Rejected
from lab.lldpd import neighbours_json0
from lab.platforms.sonic import config_tools, database, starting
from lab.shell_switch import ShellSwitch, Tool, Tree
from lab.traffic import CounterName
from lab.wire import PortView, StoragePort
from lab.world import World

_PORT_STATS: dict[str, CounterName] = {
    "IF_IN_OCTETS": "rx_bytes",
    "IF_OUT_OCTETS": "tx_bytes",
    "IF_IN_DISCARDS": "rx_drops",
    "IF_OUT_DISCARDS": "tx_drops",
    "IF_IN_ERRORS": "crc_errors",
}
# The lab models no queues, so a buffer that has been used at all has held one jumbo frame.
_FILLED_BYTES = 9216
_QUEUE_STATS: dict[str, CounterName] = {
    "SAI_QUEUE_STAT_BYTES": "tx_bytes",
    "SAI_QUEUE_STAT_DROPPED_PACKETS": "tx_drops",
    "SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS": "ecn_marks",
    "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED": "watchdog_events",
}


class SonicSwitch(ShellSwitch):
    """An SN2700 with the stock QoS tables, or whatever switch the JSON in `config` came from."""

    platform = "sonic"
    secrets = starting.SECRETS
    version = "SONiC.202505.0-lab"
    system_description = f"SONiC Software Version: {version}"

    def __init__(
        self,
        name: str,
        world: World,
        *,
        config: str | None = None,
        ports: int = 12,
        buffers: str = "traditional",
    ) -> None:
        self.name = name
        keys = starting.factory(name, self.mac(), ports, buffers) if config is None else database.load(config)
        super().__init__(name, world, keys)
        names = (port for port, _ in database.rows(keys, "PORT"))
        self._ports = sorted(names, key=lambda port: int(port.removeprefix("Ethernet")))

    @property
    def data_ports(self) -> Sequence[str]:
        return self._ports

    def lldp_name(self) -> str:
        return str(self.config["DEVICE_METADATA|localhost"]["hostname"])

    def port_view(self, port: str) -> PortView:
        return database.view(self.config, port)

    def randomise(self, chance: random.Random) -> None:
        starting.randomise(self.config, self._ports, chance)
        self.save()

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        starting.carry_storage(self.config, port, storage)
        self.save()

    def rejection(self, line: str) -> Rejected:
        return config_tools.usage("Invalid ConfigDB.")

    def files(self) -> Mapping[str, str]:
        return {"/etc/sonic/config_db.json": database.as_json(self.startup)}

    def tools(self) -> Mapping[str, Tool]:
        writers = ("config", "pfcwd", "sonic-db-cli")
        readers = ("show", "sonic-cfggen", "sonic-db-dump", "lldpctl")
        return {name: partial(self._write, name) for name in writers} | {
            name: partial(self._read, name) for name in readers
        }

    def _write(self, program: str, args: list[str], changing: Callable[[], None]) -> str:
        """SONiC does not say what a live port suffers, so the lab assumes the worse."""
        changing()
        before = {port: self.port_view(port) for port in self.world.network.cables[self.name]}
        if program == "config":
            reply = config_tools.config(self.config, args, self.save)
        elif program == "pfcwd":
            reply = config_tools.pfcwd(self.config, args)
        elif args[:1] == ["CONFIG_DB"]:
            reply = config_tools.redis(self.config, args[1:])
        else:
            raise Rejected(f"Invalid database name input : '{' '.join(args[:1])}'\n")
        for port, old in before.items():
            new = self.port_view(port)
            if (old.mtu, old.pfc) != (new.mtu, new.pfc):
                self.disturb([port], flap=old.mtu != new.mtu)
        return reply

    def _read(self, program: str, args: list[str], _: object) -> str:
        match [program, *args]:
            case ["show", "version"]:
                metadata = self.config["DEVICE_METADATA|localhost"]
                return (
                    f"\n{self.system_description}\n\nPlatform: {metadata['platform']}\n"
                    f"HwSKU: {metadata['hwsku']}\nASIC Count: 1\n"
                    f"Serial Number: LAB{self.mac().replace(':', '').upper()}\n"
                )
            case ["sonic-cfggen", "-d", "--print-data"]:
                return database.as_json(self.config)
            case ["lldpctl", "-f", "json0"]:
                return neighbours_json0(self)
            case ["sonic-db-dump", "-n", "APPL_DB" | "COUNTERS_DB" as name, "-y", "-k", pattern]:
                keys = self._links() if name == "APPL_DB" else self._counters()
                found = (key for key in keys if fnmatchcase(key, pattern))
                return json.dumps({key: {"type": "hash", "value": keys[key]} for key in found}) + "\n"
        raise config_tools.usage(f'No such command "{" ".join(args)}".')

    def _links(self) -> Tree:
        return {
            f"PORT_TABLE:{port}": self.config[f"PORT|{port}"]
            | {"oper_status": "up" if self.link_up(port) else "down"}
            for port in self._ports
        }

    def _counters(self) -> Tree:
        keys: Tree = {f"COUNTERS_{kind}_NAME_MAP": {} for kind in ("PORT", "QUEUE", "PG")}

        def file(kind: str, name: str, stats: Mapping[str, int], **watermarks: int) -> None:
            oid = keys[f"COUNTERS_{kind}_NAME_MAP"][name] = f"oid:0x1{len(keys):012x}"
            keys[f"COUNTERS:{oid}"] = {stat: str(count) for stat, count in stats.items()}
            if watermarks:
                keys[f"USER_WATERMARKS:{oid}"] = {stat: str(most) for stat, most in watermarks.items()}

        for port in self._ports:
            total = self.counters(port)
            stats = {f"SAI_PORT_STAT_{stat}": total(name) for stat, name in _PORT_STATS.items()}
            for each in range(8):
                stats[f"SAI_PORT_STAT_PFC_{each}_RX_PKTS"] = total("rx_pfc", each)
                stats[f"SAI_PORT_STAT_PFC_{each}_TX_PKTS"] = total("tx_pfc", each)
                file(
                    "QUEUE",
                    f"{port}:{each}",
                    {stat: total(name, each) for stat, name in _QUEUE_STATS.items()},
                    SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES=_FILLED_BYTES * bool(total("tx_bytes", each)),
                )
                dropped = {"SAI_INGRESS_PRIORITY_GROUP_STAT_DROPPED_PACKETS": total("rx_drops", each)}
                file(
                    "PG",
                    f"{port}:{each}",
                    dropped,
                    SAI_INGRESS_PRIORITY_GROUP_STAT_SHARED_WATERMARK_BYTES=_FILLED_BYTES
                    * bool(total("rx_bytes", each)),
                    SAI_INGRESS_PRIORITY_GROUP_STAT_XOFF_ROOM_WATERMARK_BYTES=_FILLED_BYTES
                    * bool(total("tx_pfc", each)),
                )
            file("PORT", port, stats)
        return keys
