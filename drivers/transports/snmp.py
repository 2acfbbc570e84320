"""SNMP v2c and v3 as a channel. It can only get and walk: nothing here builds a SET.

Commands and replies are text, in the form that `drivers.snmp_text` describes.
"""

import asyncio
import socket
from collections.abc import Coroutine, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from pyasn1.type import univ
from pysnmp.error import PySnmpError
from pysnmp.hlapi.v3arch import asyncio as hlapi
from pysnmp.proto import errind

from drivers import snmp_text
from drivers.access import Access, Reply
from drivers.errors import IdentityError, LoginRejected, NoReply, PermissionDenied, Rejected, Unreachable
from drivers.snmp_text import Oid

T = TypeVar("T")
# A value is None where the agent has no such object, or nothing further.
Binding = tuple[Oid, int | bytes | None]

MAX_VALUES = 100_000
MAX_REPLY_BYTES = 8 * 1024 * 1024
AUTHENTICATION = {
    "md5": hlapi.usmHMACMD5AuthProtocol,
    "sha": hlapi.usmHMACSHAAuthProtocol,
    "sha224": hlapi.usmHMAC128SHA224AuthProtocol,
    "sha256": hlapi.usmHMAC192SHA256AuthProtocol,
    "sha384": hlapi.usmHMAC256SHA384AuthProtocol,
    "sha512": hlapi.usmHMAC384SHA512AuthProtocol,
}
PRIVACY = {
    "des": hlapi.usmDESPrivProtocol,
    "aes": hlapi.usmAesCfb128Protocol,
    # The two ways to lengthen a key: Net-SNMP's, and with a "c" Cisco's.
    "aes192": hlapi.usmAesBlumenthalCfb192Protocol,
    "aes256": hlapi.usmAesBlumenthalCfb256Protocol,
    "aes192c": hlapi.usmAesCfb192Protocol,
    "aes256c": hlapi.usmAesCfb256Protocol,
}

_SYS_OBJECT_ID = (1, 3, 6, 1, 2, 1, 1, 2, 0)
# About what one unfragmented datagram holds.
_VALUES_PER_REQUEST = 50
_TRIES = 3
_SHORTEST_SECRET = 8
_TOO_BIG, _NO_ACCESS, _AUTHORIZATION_ERROR = 1, 6, 16
_REFUSALS = (
    errind.UnknownUserName, errind.UnknownSecurityName, errind.WrongDigest, errind.AuthenticationFailure,
    errind.DecryptionError, errind.UnsupportedSecurityLevel,
)  # fmt: skip


class _TooBig(Rejected):
    pass


class SnmpChannel:
    """Connects when made. `objects` gives the number of each name that commands may use."""

    def __init__(self, access: Access, objects: Mapping[str, Oid]) -> None:
        if not access.pin:
            raise IdentityError(f"The address {access.host} has not been confirmed yet.")
        self._access, self._objects = access, objects
        self._identity = _v3_user(access) if access.username else _community(access)
        self._values_per_request = _VALUES_PER_REQUEST
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        # One engine a device, because an engine holds one set of keys for each user name.
        self._engine = hlapi.SnmpEngine()
        self._closed = False
        try:
            self._log_in()
        except BaseException:
            self.close()
            raise

    def run(self, command: str, *, patience: float = 1) -> Reply:
        verb, *names = command.split()
        if verb not in ("get", "walk") or not self._objects.keys() >= set(names):
            raise Rejected(command, "only `get` and `walk` of known objects can be sent.")
        if self._closed:
            raise NoReply("The connection is closed.")
        seconds = self._access.reply_seconds * patience
        try:
            lines = self._within(seconds, self._get(names) if verb == "get" else self._walk(names))
        except TimeoutError:
            raise NoReply(f"No complete reply to {command!r} within {seconds:g} s.") from None
        except LoginRejected as error:
            # Only a login is counted against a credential, so leave the verdict to the next one.
            raise NoReply(str(error)) from None
        return Reply("\n".join([*lines, snmp_text.END]))

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._runner.run(self._shut_down())
            self._runner.close()

    async def _shut_down(self) -> None:
        self._engine.close_dispatcher()

    def _within(self, seconds: float, work: Coroutine[Any, Any, T]) -> T:
        return self._runner.run(asyncio.wait_for(work, seconds))

    def _log_in(self) -> None:
        access = self._access
        try:
            family, *_, address = socket.getaddrinfo(access.host, access.port, type=socket.SOCK_DGRAM)[0]
        except (OSError, UnicodeError) as error:
            raise Unreachable(f"Could not find {access.host}: {error}.") from None
        self.address = str(address[0])
        try:
            self._within(access.connect_seconds, self._greet(family))
        except TimeoutError:
            doubt = "privacy secret or protocol" if access.username else "community"
            raise Unreachable(
                f"{access.host} port {access.port} did not answer SNMP within {access.connect_seconds:g} s. "
                f"An agent is also silent to a wrong {doubt}, and to an address that it does not allow."
            ) from None

    async def _greet(self, family: socket.AddressFamily) -> None:
        kind = hlapi.Udp6TransportTarget if family == socket.AF_INET6 else hlapi.UdpTransportTarget
        address, seconds = (self.address, self._access.port), self._access.connect_seconds
        # pysnmp repeats a refused request as it does a lost one, and each would be a failed v3 login.
        tries = 1 if self._access.username else _TRIES
        self._target = await kind.create(address, timeout=seconds / tries, retries=tries - 1)
        await self._request(hlapi.get_cmd, [_SYS_OBJECT_ID])
        self._target = await kind.create(address, timeout=seconds / _TRIES, retries=_TRIES - 1)

    async def _get(self, names: Sequence[str]) -> list[str]:
        found = dict(await self._request(hlapi.get_cmd, [(*self._objects[name], 0) for name in names]))
        values = {name: found.get((*self._objects[name], 0)) for name in names}
        return [snmp_text.line(name, (0,), value) for name, value in values.items() if value is not None]

    async def _walk(self, names: Sequence[str]) -> list[str]:
        """All the columns side by side, so that each request advances every one that has not ended."""
        reached = {name: self._objects[name] for name in names}
        columns: dict[str, list[str]] = {name: [] for name in names}
        count = size = 0
        while reached:
            asked = list(reached)
            for at, (oid, value) in enumerate(await self._next_rows(list(reached.values()))):
                name = asked[at % len(asked)]
                root = self._objects[name]
                if name not in reached or value is None or oid[: len(root)] != root:
                    reached.pop(name, None)
                    continue
                if oid <= reached[name]:
                    raise Rejected(f"walk {name}", "the agent's rows are out of order.")
                reached[name] = oid
                columns[name].append(snmp_text.line(name, oid[len(root) :], value))
                count, size = count + 1, size + len(columns[name][-1])
                if count > MAX_VALUES or size > MAX_REPLY_BYTES:
                    limit = f"{MAX_VALUES:,} values or {MAX_REPLY_BYTES >> 20} MB"
                    raise Rejected(f"walk {name}", f"the agent has more than {limit}.")
        return [line for column in columns.values() for line in column]

    async def _next_rows(self, after: Sequence[Oid]) -> list[Binding]:
        """An agent should shorten a reply that would not fit. Some refuse it instead, so ask for less."""
        while (rows := self._values_per_request // len(after)) > 1:
            with suppress(_TooBig):
                return await self._request(hlapi.bulk_cmd, after, 0, rows)
            self._values_per_request //= 2
        return await self._request(hlapi.bulk_cmd, after, 0, 1)

    async def _request(self, send: Any, oids: Sequence[Oid], *bulk: int) -> list[Binding]:
        host = self._access.host
        asked = [hlapi.ObjectType(hlapi.ObjectIdentity(oid)) for oid in oids]
        try:
            failure, status, _, bindings = await send(
                self._engine,
                self._identity,
                self._target,
                hlapi.ContextData(),
                *bulk,
                *asked,
                lookupMib=False,
            )
        except PySnmpError as error:
            # Its own words can quote a key.
            raise Unreachable(
                f"The SNMP request to {host} could not be sent ({type(error).__name__})."
            ) from None
        if isinstance(failure, errind.RequestTimedOut):
            raise TimeoutError
        if isinstance(failure, _REFUSALS):
            raise LoginRejected(
                f"{host} rejected the SNMPv3 user {self._access.username!r}: {failure}. Check both secrets. "
                "For protocols other than SHA-1 and AES-128, write the user name like monitor:sha256:aes."
            )
        if status in (_NO_ACCESS, _AUTHORIZATION_ERROR):
            raise PermissionDenied(f"{host} lets this SNMP account read nothing at this security level.")
        if failure or status or not bindings:
            why = failure or (status.prettyPrint() if status else "an empty reply")
            raise (_TooBig if status == _TOO_BIG else Rejected)("The SNMP request", f"{why}.")
        return list(_plain(bindings))


def _plain(bindings: Any) -> Iterator[Binding]:
    for oid, value in bindings:
        if isinstance(value, univ.Null):
            yield tuple(oid), None
        elif isinstance(value, univ.Integer):
            yield tuple(oid), int(value)
        else:
            yield tuple(oid), bytes(value) if isinstance(value, univ.OctetString) else str(value).encode()


def _community(access: Access) -> Any:
    if access.private_key or not access.password:
        raise LoginRejected("For SNMP v2c, store the community as the password, with no user name or key.")
    return hlapi.CommunityData("dropless", access.password.encode())


def _v3_user(access: Access) -> Any:
    """An agent does not say which protocols a user has, and each guess is a failed login. So none is made."""
    name, *chosen = access.username.split(":")
    authentication, privacy, *extra = [*map(str.lower, chosen), *("sha", "aes")[len(chosen) :]]
    if (
        extra
        or authentication not in AUTHENTICATION
        or privacy not in PRIVACY
        or not 0 < len(name.encode()) <= 32
    ):
        raise LoginRejected(
            f"Write the SNMPv3 user as NAME or NAME:AUTHENTICATION:PRIVACY, with a name of up to 32 bytes, one of "
            f"{', '.join(AUTHENTICATION)} and one of {', '.join(PRIVACY)}. Nothing was sent."
        )
    secrets = [access.password.encode(), *filter(None, [access.second_secret.encode()])]
    if access.private_key or min(map(len, secrets)) < _SHORTEST_SECRET:
        raise LoginRejected(
            f"SNMPv3 takes secrets of {_SHORTEST_SECRET} characters or more, and no key. Nothing was sent."
        )
    return hlapi.UsmUserData(
        name.encode(),
        *secrets,
        authProtocol=AUTHENTICATION[authentication],
        privProtocol=PRIVACY[privacy] if access.second_secret else hlapi.usmNoPrivProtocol,
    )
