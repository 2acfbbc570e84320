"""The cmdlets of MPIO and the iSCSI initiator."""

import hashlib
from collections.abc import Iterator
from typing import Any

from lab.faults import Rejected
from lab.platforms.windows.dcb_qos import require_no_prompt
from lab.platforms.windows.machine import Mpio
from lab.platforms.windows.powershell import Arguments, NotFound, Row, cmdlet, flag, many, one_of, text
from lab.platforms.windows.server import Server
from lab.storage import Login, LoginError

MULTIPATH = "Multipath-IO"
ISCSI_SERVICE, STARWIND_SERVICE = "MSiSCSI", "StarNVMeoF"

_FAILURES = {
    "unreachable": "Connection Failed.",
    "refused": "Connection Failed.",
    "unknown_name": "The target name is not found or is marked as hidden from login.",
    "denied": "Authorization Failure.",
}


def iqn_of(host: Server) -> str:
    return f"iqn.1991-05.com.microsoft:{host.name.lower()}"


def _mpio(host: Server) -> Mpio:
    assert host.machine.mpio
    return host.machine.mpio


@cmdlet("Get-MPIOSetting", feature=MULTIPATH)
def get_mpio(host: Server, _: Arguments) -> list[Row]:
    state = "Enabled" if _mpio(host).verifies_paths else "Disabled"
    return [{"PathVerificationState": state, "PathVerificationPeriod": 30}]


@cmdlet("Set-MPIOSetting", feature=MULTIPATH, NewPathVerificationState=one_of("Enabled", "Disabled"))
def set_mpio(host: Server, arguments: Arguments) -> None:
    if state := arguments.get("NewPathVerificationState"):
        _mpio(host).verifies_paths = state == "Enabled"


@cmdlet("Get-MSDSMSupportedHW", feature=MULTIPATH)
def get_claims(host: Server, _: Arguments) -> list[Row]:
    automatic = [("MSFT2005", "iSCSIBusType_0x9")] if _mpio(host).claims_iscsi else []
    return [{"VendorId": vendor, "ProductId": product} for vendor, product in _mpio(host).claims + automatic]


@cmdlet("Get-MSDSMAutomaticClaimSettings", feature=MULTIPATH)
def get_automatic_claims(host: Server, _: Arguments) -> list[Row]:
    return [{"iSCSI": _mpio(host).claims_iscsi, "SAS": False}]


@cmdlet("Enable-MSDSMAutomaticClaim", "BusType", feature=MULTIPATH, BusType=one_of("iSCSI"), Confirm=flag)
def enable_claim(host: Server, _: Arguments) -> None:
    _mpio(host).claims_iscsi = True


@cmdlet("Disable-MSDSMAutomaticClaim", "BusType", feature=MULTIPATH, BusType=one_of("iSCSI"), Confirm=flag)
def disable_claim(host: Server, _: Arguments) -> None:
    _mpio(host).claims_iscsi = False


def _instance(value: Any) -> Row:
    if not isinstance(value, dict):
        raise ValueError("Cannot convert the value to type CimInstance.")
    return value


def _sessions(host: Server) -> dict[str, Login]:
    if ISCSI_SERVICE not in host.services:
        raise Rejected("The service has not been started.")
    return {
        hashlib.sha256(repr(login).encode()).hexdigest()[:16]: login
        for login in host.world.storage.logins(host.name)
        if login.protocol == "iscsi"
    }


def _session(host: Server, identifier: str) -> Login:
    if login := _sessions(host).get(identifier):
        return login
    raise NotFound("No MSFT_iSCSISession objects found with that SessionIdentifier.")


@cmdlet("Get-InitiatorPort")
def get_initiator_ports(host: Server, _: Arguments) -> list[Row]:
    return [{"NodeAddress": iqn_of(host), "ConnectionType": "iSCSI"}] * (ISCSI_SERVICE in host.services)


@cmdlet("Get-IscsiTargetPortal")
def get_portals(host: Server, _: Arguments) -> list[Row]:
    return [{"TargetPortalAddress": address} for address in host.machine.iscsi_portals]


@cmdlet("Get-IscsiSession", IscsiConnection=_instance)
def get_sessions(host: Server, arguments: Arguments) -> Iterator[Row]:
    for identifier, login in _sessions(host).items():
        if arguments.get("IscsiConnection", {}).get("ConnectionIdentifier") in (None, f"{identifier}-1"):
            yield {
                "SessionIdentifier": identifier,
                "TargetNodeAddress": login.name,
                "IsConnected": host.world.storage.portal_of(host.name, login) is not None,
                "IsPersistent": login in host.machine.lasting_logins,
            }


@cmdlet("Get-IscsiConnection", IscsiSession=_instance)
def get_connections(host: Server, arguments: Arguments) -> Iterator[Row]:
    for identifier, login in _sessions(host).items():
        if arguments.get("IscsiSession", {}).get("SessionIdentifier") in (None, identifier):
            yield {"ConnectionIdentifier": f"{identifier}-1", "TargetAddress": login.address}


def _login(host: Server, arguments: Arguments) -> Login:
    return Login(
        protocol="iscsi",
        initiator=iqn_of(host),
        address=arguments["TargetPortalAddress"],
        name=arguments.get("NodeAddress", ""),
        source=arguments.get("InitiatorPortalAddress"),
    )


@cmdlet("New-IscsiTargetPortal", "TargetPortalAddress", TargetPortalAddress=text, InitiatorPortalAddress=text)
def new_portal(host: Server, arguments: Arguments) -> None:
    # The portal stays listed even if its discovery fails.
    host.machine.iscsi_portals.add(arguments["TargetPortalAddress"])
    try:
        host.world.storage.discover(host.name, _login(host, arguments))
    except LoginError as error:
        raise Rejected(_FAILURES[error.reason]) from None


@cmdlet(
    "Remove-IscsiTargetPortal",
    "TargetPortalAddress",
    TargetPortalAddress=many(text),
    InitiatorPortalAddress=text,
    Confirm=flag,
)
def remove_portal(host: Server, arguments: Arguments) -> None:
    require_no_prompt(arguments)
    if host.machine.iscsi_portals.isdisjoint(arguments["TargetPortalAddress"]):
        raise NotFound("The specified portal was not found.")
    host.machine.iscsi_portals.difference_update(arguments["TargetPortalAddress"])


@cmdlet(
    "Connect-IscsiTarget",
    *("NodeAddress", "TargetPortalAddress"),
    NodeAddress=text,
    TargetPortalAddress=text,
    InitiatorPortalAddress=text,
    IsMultipathEnabled=flag,
    IsPersistent=flag,
)
def connect(host: Server, arguments: Arguments) -> None:
    login = _login(host, arguments)
    if not arguments.get("IsMultipathEnabled") and login.name in (e.name for e in _sessions(host).values()):
        raise Rejected("The target has already been logged in via an iSCSI session.")
    if not host.machine.iscsi_portals:
        raise Rejected(_FAILURES["unknown_name"])
    try:
        host.world.storage.connect(host.name, login)
    except LoginError as error:
        raise Rejected(_FAILURES[error.reason]) from None
    if arguments.get("IsPersistent"):
        host.machine.lasting_logins.add(login)


@cmdlet(
    "Disconnect-IscsiTarget",
    "SessionIdentifier",
    NodeAddress=many(text),
    SessionIdentifier=text,
    Confirm=flag,
)
def disconnect(host: Server, arguments: Arguments) -> None:
    require_no_prompt(arguments)
    host.world.storage.disconnect(host.name, _session(host, arguments["SessionIdentifier"]))


@cmdlet("Register-IscsiSession", "SessionIdentifier", SessionIdentifier=many(text), IsMultipathEnabled=flag)
def register(host: Server, arguments: Arguments) -> None:
    host.machine.lasting_logins.update(_session(host, each) for each in arguments["SessionIdentifier"])


@cmdlet("Unregister-IscsiSession", "SessionIdentifier", SessionIdentifier=many(text))
def unregister(host: Server, arguments: Arguments) -> None:
    host.machine.lasting_logins -= {_session(host, each) for each in arguments["SessionIdentifier"]}
