"""A bare host and a bare SSH client, so that the engine is tested without any driver."""

from dataclasses import replace

import paramiko

from lab.device import LabDevice
from lab.scenarios import connect
from lab.session import Account, Result
from lab.wire import SAME_PRIORITY, Address, PortView


class PlainHost(LabDevice):
    platform = "plain"
    role = "host"
    data_ports = ("p1", "p2")

    def __init__(self, name, world):
        super().__init__(name, world)
        self.views = dict.fromkeys(self.data_ports, PortView())

    def running(self):
        return dict(self.views)

    saved = running

    def boot(self):
        pass

    def randomise(self, chance):
        pass

    def port_view(self, port):
        return self.views[port]

    def configure_storage(self, port, storage):
        address = Address(storage.address, storage.vlan if storage.tagged else None)
        self.change(port, addresses=(address,), mtu=storage.mtu, storage_priority=3, pcp_map=SAME_PRIORITY)
        if storage.lossless:
            self.change(port, pfc=frozenset({3}), ecn=frozenset({3} if storage.lossless.ecn else ()))

    def change(self, port, **settings):
        with self.arranging():
            self.views[port] = replace(self.views[port], **settings)

    def execute(self, command, account, stdin):
        return Result(self.perform(command, "read", stdin).upper(), account.username, 3)


def fabric_of(lab, *, hosts=2, **options):
    switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    return connect(lab, switches, [lab.add(PlainHost, f"h{n + 1}") for n in range(hosts)], **options)


def typed(device, *lines, account=None):
    """The last reply to lines typed into one session, with no network between."""
    session = device.open_session(account or Account(device.username))
    return [session.run(line) for line in lines][-1]


def configured(device, *lines):
    return typed(device, "configure terminal", *lines)


def handshake(device, **options):
    transport = paramiko.Transport((device.host, device.port), **options)
    transport.start_client(timeout=10)
    return transport


def logged_in(device):
    transport = handshake(device)
    transport.auth_password(device.username, device.password)
    return transport


class Shell:
    def __init__(self, device):
        self.transport = logged_in(device)
        self.channel = self.transport.open_session()
        self.channel.get_pty()
        self.channel.invoke_shell()
        self.channel.settimeout(10)
        self.greeting = self.read()

    def read(self):
        text = ""
        while not text.endswith(("# ", "--More--")):
            if not (received := self.channel.recv(65536)):
                raise EOFError(text)
            text += received.decode()
        return text

    def send(self, keys):
        self.channel.send(keys)
        return self.read()
