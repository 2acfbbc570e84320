"""Network ATC: intents that a cluster shares, and that each node applies some time after they change."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from lab.faults import Rejected
from lab.platforms.windows.machine import Intent, Machine, Nic
from lab.platforms.windows.powershell import Arguments, Row, cmdlet, many, number, text
from lab.platforms.windows.server import Server

ATC = "NetworkATC"
APPLY_SECONDS = 20

_QOS = {
    **dict.fromkeys(("PriorityValue8021Action_SMB", "PriorityValue8021Action_Cluster"), number(0, 255)),
    **dict.fromkeys(("BandwidthPercentage_SMB", "BandwidthPercentage_Cluster"), number(0, 255)),
    "NetDirectPortMatchCondition": number(0, 65535),
}
_PROPERTIES = dict.fromkeys(
    ("JumboPacket", "FlowControl", "NetworkDirect", "NetworkDirectTechnology", "QOS", "EncapOverhead"),
    number(0, 2**31 - 1),
)


def enforce(intent: Intent, defaults: Machine, machine: Machine) -> list[Nic]:
    """Give a node the intent's values, and return the adapters that have to restart.

    `defaults` is the node as it was handed over, which stands for what Network ATC sets unasked.
    """
    machine.dcb, machine.policies = deepcopy(defaults.dcb), deepcopy(defaults.policies)
    for name in machine.policies.keys() & machine.dcb.classes.keys() & {"SMB", "Cluster"}:
        policy, own = machine.policies[name], machine.dcb.classes[name]
        policy.priority = intent.qos.get(f"PriorityValue8021Action_{name}", policy.priority)
        own.priorities = frozenset({policy.priority})
        own.percent = intent.qos.get(f"BandwidthPercentage_{name}", own.percent)
        if name == "SMB":
            machine.dcb.pfc = {policy.priority}
    overridden = {f"*{name}": str(value) for name, value in intent.properties.items()}
    changed = []
    for nic in machine.nics.values():
        if (carrier := machine.carrier(nic).name) not in intent.adapters:
            continue
        before = nic.stored, nic.vlan
        nic.stored = {
            name: overridden.get(name, value) for name, value in defaults.nics[nic.name].stored.items()
        }
        vlan = intent.vlans[intent.adapters.index(carrier)]
        if nic.virtual:
            nic.virtual.vlan, nic.virtual.isolation_id = 0, vlan
        elif not nic.switch:
            nic.stored["VlanID"] = str(vlan)
        if before != (nic.stored, nic.vlan):
            changed.append(nic)
    return changed


@cmdlet("Get-NetIntent", feature=ATC)
def get_intents(host: Server, _: Arguments) -> Iterator[Row]:
    for name, intent in host.intents.items():
        yield {
            "IntentName": name,
            "IsStorageIntentSet": True,
            "NetAdapterNamesAsList": intent.adapters,
            "StorageVLANs": intent.vlans,
            "QosPolicyOverride": intent.qos,
            "AdapterAdvancedParametersOverride": intent.properties,
            "IPOverride": {"EnableAutomaticIPGeneration": intent.assigns_addresses},
        }


@cmdlet("Get-NetIntentStatus", feature=ATC)
def get_statuses(host: Server, _: Arguments) -> Iterator[Row]:
    for name, intent in host.intents.items():
        for node, applied in intent.applied.items():
            error, current = intent.errors.get(node, ""), applied == intent.version
            yield {
                "IntentName": name,
                "Host": node.lower(),
                "Error": error,
                "ConfigurationStatus": "Failed" if error else "Success" if current else "Provisioning",
                "ProvisioningStatus": "Completed" if error or current else "Pending",
            }


@cmdlet("New-NetIntentQoSPolicyOverrides", feature=ATC, **_QOS)
@cmdlet("New-NetIntentAdapterPropertyOverrides", feature=ATC, **_PROPERTIES)
def new_overrides(host: Server, arguments: Arguments) -> list[Row]:
    return [arguments]


def _overrides(kind: str) -> Any:
    def convert(value: Any) -> Any:
        if not isinstance(value, tuple) or value[0] != f"New-NetIntent{kind}Overrides":
            raise ValueError(f"Cannot convert the value to {kind} overrides.")
        return value[1]

    return convert


@cmdlet(
    "Set-NetIntent",
    "Name",
    feature=ATC,
    Name=text,
    ClusterName=text,
    QoSPolicyOverrides=_overrides("QoSPolicy"),
    AdapterPropertyOverrides=_overrides("AdapterProperty"),
    StorageVlans=many(number(1, 4094)),
)
def set_intent(host: Server, arguments: Arguments) -> None:
    intent = host.intents.get(arguments["Name"])
    if intent is None or arguments.get("ClusterName") != (host.cluster.name if host.cluster else None):
        raise Rejected(f"The intent {arguments['Name']} was not found.")
    intent.qos = arguments.get("QoSPolicyOverrides", intent.qos)
    intent.properties = arguments.get("AdapterPropertyOverrides", intent.properties)
    intent.vlans = arguments.get("StorageVlans", intent.vlans)
    intent.version += 1
    intent.due = host.world.clock() + APPLY_SECONDS
