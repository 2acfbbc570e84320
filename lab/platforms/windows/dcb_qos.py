"""The DcbQos and NetQos cmdlets."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from lab.faults import Rejected
from lab.platforms.windows.machine import DcbStore, Policy, TrafficClass, with_default
from lab.platforms.windows.powershell import (
    Arguments,
    Converter,
    NotFound,
    Row,
    cmdlet,
    flag,
    many,
    number,
    one_of,
    select,
    text,
)
from lab.platforms.windows.server import Server

DCB = "Data-Center-Bridging"
_PRIORITY = number(0, 7)
_STORE: dict[str, Converter] = {"InterfaceAlias": text, "InterfaceIndex": number(0, 2**32 - 1)}
_CLASS: dict[str, Converter] = {
    "Priority": many(_PRIORITY),
    "BandwidthPercentage": number(0, 100),
    "Algorithm": one_of("Strict", "ETS"),
    **_STORE,
}
_POLICY: dict[str, Any] = {
    "PolicyStore": one_of("ActiveStore"),
    "PriorityValue8021Action": _PRIORITY,
    "Precedence": number(0, 255),
}


def _store(host: Server, arguments: Arguments) -> tuple[DcbStore, Row]:
    """The store that the arguments name, and how its rows are labelled."""
    if not arguments.keys() & _STORE:
        return host.machine.dcb, {"PolicySet": "Global"}
    if arguments.keys() >= _STORE.keys():
        raise _no_parameter_set()
    for nic in host.machine.nics.values():
        named = nic.name.lower() == arguments.get("InterfaceAlias", "").lower()
        if named or nic.index == arguments.get("InterfaceIndex"):
            return nic.dcb, {"PolicySet": "AdapterSpecific", "InterfaceAlias": nic.name}
    raise NotFound("The interface was not found.")


def _no_parameter_set() -> Rejected:
    return Rejected("Parameter set cannot be resolved using the specified named parameters.")


def require_no_prompt(arguments: Arguments) -> None:
    if arguments.get("Confirm") is not False:
        raise Rejected(
            "Windows PowerShell is in NonInteractive mode. Read and Prompt functionality is not available."
        )


def _require_new(name: str, existing: Iterable[str]) -> None:
    if name.lower() in map(str.lower, existing):
        raise Rejected(f"An object named {name} already exists.")


@cmdlet("Install-WindowsFeature", "Name", Name=many(one_of(DCB)))
def install_feature(host: Server, _: Arguments) -> None:
    host.machine.dcb_installed = True


@cmdlet("Get-NetQosDcbxSetting", feature=DCB, **_STORE)
def get_dcbx(host: Server, arguments: Arguments) -> list[Row]:
    store, label = _store(host, arguments)
    return [{"Willing": store.willing, **label}]


@cmdlet("Set-NetQosDcbxSetting", "Willing", feature=DCB, Willing=flag, Confirm=flag, **_STORE)
def set_dcbx(host: Server, arguments: Arguments) -> None:
    require_no_prompt(arguments)
    _store(host, arguments)[0].willing = arguments["Willing"]


@cmdlet("Get-NetQosFlowControl", feature=DCB, **_STORE)
def get_flow_control(host: Server, arguments: Arguments) -> list[Row]:
    store, label = _store(host, arguments)
    return [{"Priority": priority, "Enabled": priority in store.pfc, **label} for priority in range(8)]


@cmdlet("Enable-NetQosFlowControl", feature=DCB, Priority=many(_PRIORITY), **_STORE)
def enable_flow_control(host: Server, arguments: Arguments) -> None:
    _store(host, arguments)[0].pfc.update(arguments.get("Priority", range(8)))


@cmdlet("Disable-NetQosFlowControl", feature=DCB, Priority=many(_PRIORITY), **_STORE)
def disable_flow_control(host: Server, arguments: Arguments) -> None:
    _store(host, arguments)[0].pfc.difference_update(arguments.get("Priority", range(8)))


@cmdlet("Get-NetQosTrafficClass", feature=DCB, **_STORE)
def get_classes(host: Server, arguments: Arguments) -> Iterator[Row]:
    store, label = _store(host, arguments)
    for name, each in with_default(store.classes).items():
        shares = {"Algorithm": each.algorithm, "BandwidthPercentage": each.percent}
        yield {"Name": name, "Priority": sorted(each.priorities), **shares, **label}


def _put_class(store: DcbStore, name: str, base: TrafficClass, arguments: Arguments) -> None:
    changed = TrafficClass(
        frozenset(arguments.get("Priority", base.priorities)),
        arguments.get("BandwidthPercentage", base.percent),
        arguments.get("Algorithm", base.algorithm),
    )
    others = [each for other, each in store.classes.items() if other != name]
    if len(others) >= 7:
        raise Rejected("No more than 7 traffic classes can be created.")
    if any(each.priorities & changed.priorities for each in others):
        raise Rejected("The priority is already mapped to another traffic class.")
    if changed.percent + sum(each.percent for each in others) > 99:
        raise Rejected("The total bandwidth of the traffic classes may not exceed 99%.")
    if changed.algorithm == "Strict" and changed.percent:
        raise Rejected("The bandwidth of a Strict traffic class must be 0.")
    store.classes[name] = changed


def _classes_named(store: DcbStore, arguments: Arguments) -> list[str]:
    return select(store.classes, arguments.get("Name", ["*"]), "MSFT_NetQosTrafficClassSettingData")


@cmdlet("New-NetQosTrafficClass", "Name", "Algorithm", "Priority", feature=DCB, Name=text, **_CLASS)
def new_class(host: Server, arguments: Arguments) -> None:
    store = _store(host, arguments)[0]
    _require_new(arguments["Name"], with_default(store.classes))
    _put_class(store, arguments["Name"], TrafficClass(frozenset(), 0), arguments)


@cmdlet("Set-NetQosTrafficClass", feature=DCB, Name=many(text), **_CLASS)
def set_class(host: Server, arguments: Arguments) -> None:
    store = _store(host, arguments)[0]
    for name in _classes_named(store, arguments):
        _put_class(store, name, store.classes[name], arguments)


@cmdlet("Remove-NetQosTrafficClass", feature=DCB, Name=many(text), Confirm=flag, **_STORE)
def remove_class(host: Server, arguments: Arguments) -> None:
    store = _store(host, arguments)[0]
    for name in _classes_named(store, arguments):
        del store.classes[name]


def _policies(host: Server, arguments: Arguments) -> dict[str, Policy]:
    return host.machine.active_policies if "PolicyStore" in arguments else host.machine.policies


def _policies_named(host: Server, arguments: Arguments) -> list[str]:
    return select(_policies(host, arguments), arguments.get("Name", ["*"]), "MSFT_NetQosPolicySettingData")


@cmdlet("Get-NetQosPolicy", PolicyStore=one_of("ActiveStore"))
def get_policies(host: Server, arguments: Arguments) -> Iterator[Row]:
    machine, active = host.machine, "PolicyStore" in arguments
    stores = [("Group Policy (Machine)", machine.policies)]
    if active:
        stores += [
            ("Group Policy (Machine)", machine.domain_policies),
            ("PowerShell / WMI", machine.active_policies),
        ]
    for owner, policies in stores:
        for name, policy in policies.items():
            yield {
                "Name": name.lower() if active else name,
                "Owner": owner,
                "Precedence": policy.precedence,
                "TemplateMatchCondition": policy.template,
                "NetDirectPortMatchCondition": policy.net_direct_port,
                "PriorityValue8021Action": policy.priority,
                "DSCPAction": -1,
            }


@cmdlet(
    "New-NetQosPolicy",
    *("Name", "PriorityValue8021Action"),
    Name=text,
    NetDirectPortMatchCondition=number(0, 65535),
    Cluster=flag,
    Default=flag,
    SMB=flag,
    **_POLICY,
)
def new_policy(host: Server, arguments: Arguments) -> None:
    templates = [name for name in ("Cluster", "Default", "SMB") if arguments.get(name)]
    port = arguments.get("NetDirectPortMatchCondition", 0)
    if len(templates) + bool(port) > 1:
        raise _no_parameter_set()
    policies = _policies(host, arguments)
    _require_new(arguments["Name"], policies)
    policies[arguments["Name"]] = Policy(
        arguments["PriorityValue8021Action"],
        next(iter(templates), "None"),
        port,
        arguments.get("Precedence", 127),
    )


@cmdlet("Set-NetQosPolicy", Name=many(text), **_POLICY)
def set_policy(host: Server, arguments: Arguments) -> None:
    policies = _policies(host, arguments)
    for name in _policies_named(host, arguments):
        policies[name] = replace(
            policies[name],
            priority=arguments.get("PriorityValue8021Action", policies[name].priority),
            precedence=arguments.get("Precedence", policies[name].precedence),
        )


@cmdlet("Remove-NetQosPolicy", Name=many(text), PolicyStore=one_of("ActiveStore"), Confirm=flag)
def remove_policy(host: Server, arguments: Arguments) -> None:
    require_no_prompt(arguments)
    for name in _policies_named(host, arguments):
        del _policies(host, arguments)[name]
