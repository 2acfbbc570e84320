import json

import pytest

from drivers.platforms.windows import DRIVER
from drivers.platforms.windows.queries import READ_SCRIPT
from lab.session import Account
from lab.storage import ANYONE, Portal
from lab.wire import Lossless, StoragePort
from lossless.goals import Goal, WantedAttachment, WantedLogin
from lossless.intent import Attachment, Subnet
from lossless.presets import PRESETS
from lossless.wanted import wanted_for

TARGET_IQN = "iqn.2001-04.com.example:array"
# The reference data lacks these. Their parameters are from Microsoft's pages, and are text unless a type follows.
OTHER_CMDLETS = {
    "Get-WinEvent": ("LogName", "MaxEvents Int64", "FilterXPath"),
    "Get-CimInstance": ["ClassName"],
    "Get-NetRoute": ["DestinationPrefix"],
    "Get-Service": [],
    "Get-StorageJob": [],
    "Get-VirtualDisk": [],
    "Get-InitiatorPort": [],
    "New-IscsiTargetPortal": ["TargetPortalAddress", "InitiatorPortalAddress"],
    "Remove-IscsiTargetPortal": [
        "TargetPortalAddress String[]",
        "InitiatorPortalAddress",
        "Confirm SwitchParameter",
    ],
    "Connect-IscsiTarget": [
        *("NodeAddress", "TargetPortalAddress", "InitiatorPortalAddress"),
        *("IsMultipathEnabled Boolean", "IsPersistent Boolean"),
    ],
    "Disconnect-IscsiTarget": ["NodeAddress String[]", "SessionIdentifier", "Confirm SwitchParameter"],
    "Register-IscsiSession": ["SessionIdentifier String[]", "IsMultipathEnabled Boolean"],
    "Unregister-IscsiSession": ["SessionIdentifier String[]"],
}


def lines(*steps):
    return [line.text for step in steps for line in step.script()]


@pytest.fixture(scope="module")
def reference(captures):
    cmdlets = json.loads((captures / "windows/cmdlet-parameters.json").read_text())["cmdlets"]
    for name, parameters in OTHER_CMDLETS.items():
        typed = {words[0]: {"type": words[1]} for words in (f"{each} String".split() for each in parameters)}
        cmdlets[name] = {"parameters": typed, "syntax": [{"required": [], "optional": list(typed)}]}
    return cmdlets


@pytest.fixture
def plan_for(connect):
    return lambda host, wanted: DRIVER.plan(connect(host).read(), wanted)


@pytest.fixture
def add_host(lab):
    """A host whose ports are "p1" and "p2" by default, cabled to a switch. With `ready`, it is lossless."""
    switch = lab.add("nxos", "sw")
    free = iter(switch.data_ports)

    def add_host(name="h1", *, ready=False, kind="windows", ports=("p1", "p2"), **options):
        host = lab.add(kind, name, ports=ports, **options)
        for side, port in enumerate(ports):
            far = next(free)
            lab.cable(host, port, switch, far)
            if ready:
                address = f"10.0.{side}.{len(lab.devices)}/24"
                storage = StoragePort(vlan=711 + side, address=address, lossless=Lossless(cluster_priority=7))
                host.set_up_storage(port, storage)
                switch.set_up_storage(far, storage)
        return host

    return add_host


@pytest.fixture(scope="session")
def want():
    """What a preset asks of each port, on VLANs 711, 712 and so on. Keywords replace settings."""

    def want(*ports, preset="s2d", **changes):
        return {
            port: wanted_for(PRESETS[preset], [Subnet(vlan=711 + side, tagged=True)], switch=False).replace(
                **changes
            )
            for side, port in enumerate(ports)
        }

    return want


@pytest.fixture
def read_edited(replay):
    """The state in a host's reply after `edit` has changed its sections."""

    def read_edited(host, edit):
        document = json.loads(host.run_script(READ_SCRIPT, Account(host.username))[1])
        edit(document)
        return DRIVER.read(replay(lambda *_, **__: json.dumps(document)))

    return read_edited


@pytest.fixture
def attached(add_host):
    """A host with both initiators, and its goal: a path on each side to another that stands in for a target."""

    def attached(protocol="iscsi"):
        host, array = add_host(ready=True, initiators=("iscsi", "starwind")), add_host("array", ready=True)
        portals, logins = [], []
        for side, port in enumerate(("p1", "p2")):
            address = f"10.0.{side}.100"
            with array.arranging():
                array.machine.nics[port].address = f"{address}/24"
            portals.append(
                Portal(port=port, address=address, protocols=(protocol,), name=TARGET_IQN, hosts={ANYONE: ()})
            )
            logins.append(
                WantedLogin.model_construct(
                    protocol=protocol,
                    target="array",
                    address=address,
                    target_name=TARGET_IQN,
                    port=port,
                    source_address=host.machine.nics[port].address.partition("/")[0],
                )
            )
        array.portals = lambda: portals
        attachment = Attachment(host="h1", target="array", protocol=protocol, networks=("A", "B"))
        wanted = WantedAttachment(attachment=attachment, initiator=None, logins=tuple(logins))
        return host, Goal(attachments=(wanted,))

    return attached
