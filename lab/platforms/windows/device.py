"""A Windows Server host, reached over WinRM."""

import base64
import random
import socket
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from typing import cast

from lab.device import LabDevice
from lab.faults import Rejected
from lab.platforms.windows import atc, cim, powershell, tuning_cmdlets  # noqa: F401 (registers cmdlets)
from lab.platforms.windows.dcb_qos import DCB
from lab.platforms.windows.initiators import ISCSI_SERVICE, MULTIPATH, STARWIND_SERVICE
from lab.platforms.windows.machine import (
    CARDS,
    ETHERNET_HEADER_BYTES,
    HOST_IN_CHARGE,
    Cluster,
    DcbStore,
    Intent,
    Machine,
    Mpio,
    Nic,
    Policy,
    TrafficClass,
    VirtualPort,
)
from lab.platforms.windows.powershell import ACCESS_DENIED, CMDLETS, Arguments, Row
from lab.platforms.windows.roles import CLUSTERING, HYPER_V
from lab.platforms.windows.scramble import scramble
from lab.record import Kind
from lab.session import Account
from lab.storage import Login
from lab.traffic import PortCounters
from lab.winrm import WinRmServer
from lab.winrm_auth import new_certificate
from lab.winrm_shell import Output, Program
from lab.wire import SAME_PRIORITY, Address, Lossless, PortView, StoragePort
from lab.world import World

MANAGEMENT = "Management"
_INITIATOR_SERVICES = {"iscsi": ISCSI_SERVICE, "starwind": STARWIND_SERVICE}
_PROGRESS = b'#< CLIXML\r\n<Objs Version="1.1.0.1"><Obj S="progress" RefId="0"/></Objs>'


class WindowsHost(LabDevice):
    """One card with `ports`, and an onboard management port.

    `card` is a key of `CARDS`. `vnics` puts the ports in a SET switch, and maps each host vNIC's name
    to the port that it is pinned to, or to None. Its adapter is then called "vEthernet (name)".
    `initiators` may hold "iscsi" and "starwind". Either brings MPIO with it.
    """

    platform = "windows"
    role = "host"
    username = "Administrator"

    def __init__(
        self,
        name: str,
        world: World,
        *,
        ports: Sequence[str] = ("SLOT 3 Port 1", "SLOT 3 Port 2"),
        card: str = "connectx4",
        vnics: Mapping[str, str | None] | None = None,
        protocol: str = "winrm_https",
        dcb_installed: bool = True,
        cluster: Cluster | None = None,
        initiators: Collection[str] = (),
        management_cabled: bool = False,
    ) -> None:
        super().__init__(name, world)
        self.protocol = protocol
        self.cluster = cluster
        self.intents: dict[str, Intent] = {}
        self.services: set[str] = {_INITIATOR_SERVICES[each] for each in initiators}
        self.only_admins_get_a_shell = False
        # Cmdlets that fail as if their provider were broken, with the error to give.
        self.broken: dict[str, Rejected] = {}
        self.machine = Machine(dcb_installed=dcb_installed, mpio=Mpio() if initiators else None)
        self._ports = tuple(ports)
        self._cabled = (*ports, MANAGEMENT) if management_cabled else self._ports
        self._handed_over = deepcopy(self.machine)
        management = self._fit(MANAGEMENT, "x540")
        management.bus, management.address, management.default_route = 1, f"{self.host}/8", True
        management.dhcp = False
        for number, port in enumerate(ports):
            nic = self._fit(port, card)
            nic.bus, nic.function = 59, 0 if nic.card.single_function else number
            nic.switch = "SET" if vnics else None
        for vnic, pinned_to in (vnics or {}).items():
            nic = self._fit(f"vEthernet ({vnic})", "vnic")
            nic.switch, nic.virtual = "SET", VirtualPort(vnic, pinned_to=pinned_to)

    def _fit(self, name: str, model: str) -> Nic:
        nics, card = self.machine.nics, CARDS[model]
        alike = sum(nic.card == card for nic in nics.values())
        description = f"{card.description} #{alike + 1}" if alike else card.description
        nics[name] = Nic(
            name=name, index=len(nics) + 4, description=description, card=card, mac=self.mac(name)
        )
        return nics[name]

    @property
    def data_ports(self) -> Sequence[str]:
        return self._cabled

    def running(self) -> Machine:
        return deepcopy(self.machine)

    def saved(self) -> Machine:
        machine = self.running()
        machine.boot()
        return machine

    def boot(self) -> None:
        self.machine.boot()
        self.world.storage.restart(self.name, self.machine.lasting_logins)

    def connect_by_hand(self, login: Login) -> None:
        """What an operator does with the StarWind initiator. Raises `LoginError`."""
        with self.arranging():
            self.world.storage.connect(self.name, login)
            self.machine.lasting_logins.add(login)

    def randomise(self, chance: random.Random) -> None:
        scramble(self.machine, chance)

    def port_view(self, port: str) -> PortView:
        nic = self.machine.nics[port]
        users = [
            user
            for user in self.machine.nics.values()
            if user.addresses and self.machine.carrier(user) is nic
        ]
        pfc = frozenset(self.operational(nic).pfc)
        return PortView(
            speed_mbps=nic.card.speed_mbps,
            mtu=min(each.mtu for each in (nic, *users)),
            pcp_map=SAME_PRIORITY,
            pfc=pfc,
            global_pause=nic.active["*FlowControl"] == "3" and not pfc,
            # WinOF-2 runs DCQCN unless it is told otherwise.
            ecn=frozenset(range(8) if nic.card.driver == "mlx5.sys" else ()),
            addresses=tuple(
                Address(cidr, user.vlan or None)
                for user in users
                for cidr in user.addresses
                if port != MANAGEMENT
            ),
            storage_priority=self.machine.smb_direct_priority(),
        )

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        """Under a SET switch, the address goes to the vNIC pinned to `port`, or else the first free one."""
        nic = user = self.machine.nics[port]
        vlan = storage.vlan if storage.tagged else 0
        if nic.switch:
            vnics = [(each, each.virtual) for each in self.machine.nics.values() if each.virtual]
            user, virtual = max(vnics, key=lambda pair: (pair[1].pinned_to == port, not pair[0].address))
            virtual.vlan, virtual.keeps_priority_tag = vlan, True
        user.address = storage.address or user.address
        user.dhcp = not user.address
        for each in (nic, user):
            values = {
                "*JumboPacket": str(storage.mtu + ETHERNET_HEADER_BYTES),
                "VlanID": "0" if nic.switch else str(vlan),
                "*NetworkDirect": "1",
            }
            if storage.lossless:
                values |= {"*QOS": "1", "*FlowControl": "0", "DcbxMode": HOST_IN_CHARGE}
                values["*NetworkDirectTechnology"] = "4"
            each.stored |= {keyword: value for keyword, value in values.items() if keyword in each.stored}
            each.restart()
        if storage.lossless:
            nic.dcb = DcbStore(willing=False)
            self._configure_qos(storage.lossless)

    def _configure_qos(self, design: Lossless) -> None:
        machine = self.machine
        machine.dcb_installed = True
        machine.dcb.pfc = {design.priority}
        machine.dcb.classes = {"SMB": TrafficClass(frozenset({design.priority}), design.share_percent)}
        machine.policies = {"SMB": Policy(design.priority, net_direct_port=445)}
        if design.cluster_priority is not None:
            machine.dcb.classes["Cluster"] = TrafficClass(
                frozenset({design.cluster_priority}), design.cluster_percent
            )
            machine.policies["Cluster"] = Policy(design.cluster_priority, "Cluster")

    # Network ATC.

    def add_intent(self, name: str) -> Intent:
        """Hand the data ports, as they are now set, to Network ATC. A cluster's nodes share the intent."""
        nics = self.machine.nics.values()
        vlans = [
            max(nic.vlan for nic in nics if self.machine.carrier(nic).name == port) for port in self._ports
        ]
        shared = self.cluster.intents if self.cluster else {}
        self.intents[name] = intent = shared.setdefault(name, Intent(list(self._ports), vlans))
        self._handed_over = self.running()
        with self.arranging():
            self._enforce(intent)
            self.world.network.recover(self.name)
        return intent

    def remediate(self) -> None:
        """Network ATC's check for drift, which puts its own values back."""
        with self.arranging():
            for intent in self.intents.values():
                self._enforce(intent)

    def _enforce(self, intent: Intent) -> None:
        for nic in atc.enforce(intent, self._handed_over, self.machine):
            self.restart_adapter(nic)
        intent.applied[self.name] = intent.version

    def _catch_up(self) -> None:
        """Every node applies an intent that has fallen due, all at the same moment."""
        with self.world.lock:
            for intent in self.intents.values():
                for name, version in intent.applied.items():
                    node = cast(WindowsHost, self.world.network.nodes[name])
                    behind = version != intent.version and name not in intent.errors
                    if behind and self.world.clock() >= intent.due:
                        with self.world.changing(name, "Network ATC"):
                            node._enforce(intent)

    # What cmdlets see.

    def is_connected(self, nic: Nic) -> bool:
        ports = self.machine.team(nic) if nic.virtual else [nic]
        return any(port.name == MANAGEMENT or self._has_link(port.name) for port in ports)

    def _has_link(self, port: str) -> bool:
        return port in self.world.network.cables[self.name] and self.link_up(port)

    def operational(self, nic: Nic) -> DcbStore:
        if not nic.runs("*QOS"):
            return DcbStore()
        if not self.machine.follows_peer(nic):
            return self.machine.local_dcb(nic)
        heard = self.heard_dcbx(nic.name) if nic.name in self.world.network.cables[self.name] else None
        if heard is None:
            return DcbStore()
        # Priorities that share the peer's default class are listed with its share, so they do not fit.
        learnt, left = DcbStore(pfc=set(heard.pfc)), 99
        for priority, percent in sorted(heard.ets_percent.items(), key=lambda pair: pair[0] not in heard.pfc):
            if priority and 0 < percent <= left - heard.ets_percent.get(0, 1) + 1:
                learnt.classes[str(priority)] = TrafficClass(frozenset({priority}), percent)
                left -= percent
        return learnt

    def restart_adapter(self, nic: Nic) -> None:
        card = [each for each in self.machine.nics.values() if each.bus == nic.bus]
        for each in card if nic.card.single_function else [nic]:
            each.restart()
            self.interrupt(each, flap=not each.virtual)

    def interrupt(self, nic: Nic, *, flap: bool = False) -> None:
        port = self.machine.carrier(nic).name
        if port in self.world.network.cables[self.name]:
            self.disturb([port], flap=flap)

    def counters_of(self, nic: Nic) -> PortCounters:
        port = self.machine.carrier(nic).name
        return self.counters(port) if port in self._ports else PortCounters(defaultdict(float))

    # WinRM.

    def new_identity(self) -> bytes:
        return new_certificate(self.name)

    async def serve(self, listener: socket.socket, identity: bytes) -> WinRmServer:
        self.winrm = WinRmServer(self)
        await self.winrm.start(listener, identity)
        return self.winrm

    def may_open_shell(self, account: Account) -> bool:
        return not (account.read_only and self.only_admins_get_a_shell)

    def start_program(self, command_line: str, account: Account) -> Program:
        """A PowerShell that answers each line of its input, a script in base64, with a line of output."""
        if not command_line.startswith("powershell.exe "):
            return lambda _: Output(stderr=b"The command is not recognized.", exit_code=1)
        pending = bytearray()

        def feed(data: bytes) -> Output:
            pending.extend(data)
            if not data.endswith(b"\n"):
                return Output()
            scripts = [base64.b64decode(line).decode() for line in pending.splitlines()]
            pending.clear()
            replies = (self.run_script(script, account) for script in scripts)
            lines = (
                b"dropless:%d:%s\r\n" % (status, base64.b64encode(text.encode())) for status, text in replies
            )
            return Output(b"".join(lines), _PROGRESS * (len(self.commands) == 1))

        return feed

    def run_script(self, script: str, account: Account) -> tuple[int, str]:
        """The status and the text. A report is recorded as one line, made of its queries."""
        self._catch_up()
        is_report = powershell.is_report(script)
        calls = powershell.queries(script) if is_report else [script.strip()]
        kind: Kind = "read" if all(map(powershell.only_reads, calls)) else "write"

        def action() -> str:
            if kind == "write" and account.read_only:
                raise Rejected("Access is denied.", ACCESS_DENIED)
            if is_report:
                return powershell.report(script, self.invoke)
            return "\n".join(map(str, powershell.pipeline(calls[0], self.invoke)))

        try:
            return 0, self.perform("; ".join(calls), kind, action) or ""
        except Rejected as error:
            return error.status, error.text

    def invoke(self, name: str, arguments: Arguments) -> list[Row]:
        installed = {
            None: True,
            DCB: self.machine.dcb_installed,
            HYPER_V: any(nic.switch for nic in self.machine.nics.values()),
            CLUSTERING: self.cluster is not None,
            MULTIPATH: self.machine.mpio is not None,
            atc.ATC: bool(self.intents),
        }
        if not installed[CMDLETS[name].feature]:
            raise powershell.not_recognised(name)
        if name in self.broken:
            raise self.broken[name]
        return list(CMDLETS[name].action(self, arguments) or ())

    def rejection(self, line: str) -> Rejected:
        return Rejected("A general error occurred that is not covered by a more specific error code.")
