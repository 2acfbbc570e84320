"""Opens connections to devices without leaking a credential or getting its account locked."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from django.conf import settings
from django.db.models import F, QuerySet

from core import audit, leases
from core.access import PORTAL
from core.leases import Holder
from drivers.access import Access, Channel
from drivers.controllers import Controllers
from drivers.errors import DeviceError, IdentityError, LoginRejected, UnknownPlatform, Unreachable
from drivers.transports.identity import presented_identity
from drivers.transports.ssh_jump import Jump
from inventory import credentials
from inventory.models import Credential, Device, Endpoint, JumpHost

T = TypeVar("T")

# A password can be rotated at any time, so one accepted login vouches for others only this long.
TRUSTED_SECONDS = 5

Host = Endpoint | JumpHost
Waiting = Callable[[], AbstractContextManager[object]]

# Keyed by all that a login depends on, so that an edited jump host is logged in to anew.
_jumps: WeakValueDictionary[Access, Jump] = WeakValueDictionary()
_jump_turns: dict[int, threading.Lock] = defaultdict(threading.Lock)


class JumpHostFailed(DeviceError):
    """Whatever the cause, it says nothing of the device's own key or credential."""

    kind = "jump_host"


def connect(device: Device, attempt: Callable[[Access], Channel] | None = None) -> Channel:
    """To all of its controllers or to none. The caller closes the channel. Raises one of `drivers.errors`."""
    if not device.platform:
        raise UnknownPlatform(f"The platform of {device} has not been detected yet. Test its access first.")
    attempt = attempt or device.driver.connect
    if device.driver.controllers == 1:
        return log_in(device, attempt)
    channels: dict[int, Channel] = {}
    with ExitStack() as opened:
        for number in device.endpoints.values_list("controller", flat=True) or [1]:
            try:
                own = opened.enter_context(closing(log_in(device, attempt, controller=number)))
            except DeviceError as error:
                error.args = (f"Controller {number}: {error}",)
                raise
            channels |= cast(Controllers, own).channels
        opened.pop_all()
    return Controllers(channels)


def log_in(
    device: Device, attempt: Callable[[Access], T], *, controller: int = 1, waiting: Waiting = nullcontext
) -> T:
    """`waiting` is entered while the device's key is fetched, for which the database is not needed."""
    endpoint = device.endpoints.select_related("credential").filter(controller=controller).first()
    if endpoint is None:
        raise Unreachable(f"{device} has no address.")
    _require_usable(endpoint)
    access = _access(endpoint)
    if endpoint.protocol == "ssh" and endpoint.credential.jump_host_id:
        access = replace(access, via=_jump(endpoint.credential.jump_host_id, waiting))
    return _log_in(endpoint, access, attempt, waiting)


def _jump(jump_host_id: int, waiting: Waiting) -> Jump:
    """A process logs in to a jump host once for all of its devices."""
    with ExitStack() as held:
        turn = _jump_turns[jump_host_id]
        with waiting():
            # Without a limit, devices would wait in line for a dead jump host, each for a whole timeout.
            if not turn.acquire(timeout=settings.DEVICE_CONNECT_SECONDS):
                raise JumpHostFailed("The jump host has not answered another login yet.")
            held.callback(turn.release)
        host = JumpHost.objects.select_related("credential").get(pk=jump_host_id)
        try:
            access = _access(host)
            if not ((jump := _jumps.get(access)) and jump.alive):
                _require_usable(host)
                jump = _jumps[access] = _log_in(host, access, Jump, waiting)
        except DeviceError as error:
            raise JumpHostFailed(f"Jump host {host}: {error}") from None
        return jump


def _log_in(endpoint: Host, access: Access, attempt: Callable[[Access], T], waiting: Waiting) -> T:
    trusted = bool(endpoint.pin) and _just_accepted(endpoint.credential)
    try:
        if trusted:
            return _counted(endpoint, access, attempt)
        # Dead devices drop out here, before they can hold up the logins of others.
        _check_identity(endpoint, access, waiting)
        with _cautious_turn(endpoint):
            return _counted(endpoint, access, attempt)
    except IdentityError:
        if trusted:
            _check_identity(endpoint, access, waiting)
        raise


def _just_accepted(credential: Credential) -> bool:
    return credential.proven and leases.live().filter(name=f"accepted:{credential.pk}").exists()


def _require_usable(endpoint: Host) -> None:
    credential = endpoint.credential
    if credential.suspended:
        raise LoginRejected(
            f"The credential {credential} is suspended after {credential.rejections} rejections in a row. "
            "Enter its password again."
        )
    if endpoint.login_rejected:
        retry = "save the jump host" if isinstance(endpoint, JumpHost) else "test access"
        raise LoginRejected(
            f"The device rejected the credential {credential}, so it is not being tried again. "
            f"Correct it, or {retry} to try once more."
        )
    if endpoint.pin and endpoint.pin_limited_to not in (None, credential.stored_by_id):
        raise IdentityError(f"An admin must confirm this device's key before {credential} is sent to it.")


def _access(endpoint: Host) -> Access:
    return Access(
        protocol=endpoint.protocol,  # type: ignore[arg-type]
        host=endpoint.address,
        port=endpoint.port,
        controller=endpoint.controller,
        username=endpoint.credential.username,
        pin=endpoint.pin,
        legacy_algorithms=endpoint.legacy_algorithms,
        via=None,
        kerberos=endpoint.credential.kerberos,
        connect_seconds=settings.DEVICE_CONNECT_SECONDS,
        reply_seconds=settings.DEVICE_REPLY_SECONDS,
        **credentials.login_secrets(endpoint.credential),
    )


def _unmoved(host: Host) -> QuerySet[Any]:
    same = {"pk": host.pk, "address": host.address, "port": host.port}
    if isinstance(host, JumpHost):
        return JumpHost.objects.filter(**same)
    return Endpoint.objects.filter(protocol=host.protocol, **same)


def _check_identity(endpoint: Host, access: Access, waiting: Waiting) -> None:
    """Note which key the device presents, for a person to confirm, and stop unless it is the pinned one."""
    with waiting():
        presented = presented_identity(access)
    _unmoved(endpoint).update(presented=presented)
    if not endpoint.pin:
        raise IdentityError(
            f"The device presents {presented}. Check that and confirm it. No credential was sent."
        )
    if presented != endpoint.pin:
        raise IdentityError(
            f"The device presents {presented}, but {endpoint.pin} is pinned. No credential was sent. "
            "If the device was replaced, an admin can confirm the new key."
        )


@contextmanager
def _cautious_turn(endpoint: Host) -> Iterator[None]:
    """While a credential may be wrong, allow only as many logins at once as it has rejections left."""
    patience = settings.DEVICE_CONNECT_SECONDS + settings.DEVICE_REPLY_SECONDS
    holder, credential = Holder(patience), endpoint.credential
    deadline = time.monotonic() + patience
    try:
        while True:
            with audit.action():
                credential.refresh_from_db(fields=["proven", "rejections"])
                _require_usable(endpoint)
                prefix = f"login:{credential.pk}:"
                under_way = leases.live().filter(name__startswith=prefix).count()
                if (
                    _just_accepted(credential)
                    or under_way + credential.rejections < Credential.MAX_REJECTIONS
                ):
                    holder.acquire(prefix + holder.token)
                    break
            if time.monotonic() > deadline:
                raise Unreachable(f"Other logins with {credential} have not finished. Try again.")
            time.sleep(0.1)
        yield
    finally:
        holder.release()


def _counted(endpoint: Host, access: Access, attempt: Callable[[Access], T]) -> T:
    # A login that was under way when the secret changed says nothing about the new one.
    credential = Credential.objects.filter(pk=endpoint.credential_id, secrets=endpoint.credential.secrets)
    try:
        result = attempt(access)
    except LoginRejected as error:
        with audit.action():
            if credential.update(rejections=F("rejections") + 1, proven=False):
                _unmoved(endpoint).update(login_rejected=True)
            subject = endpoint if isinstance(endpoint, JumpHost) else endpoint.device
            audit.record(PORTAL, f"{subject._meta.model_name}.login_rejected", subject, detail=str(error))
        raise
    if not endpoint.credential.proven:
        credential.update(rejections=0, proven=True)
    if not _just_accepted(endpoint.credential):
        Holder(TRUSTED_SECONDS).acquire(f"accepted:{endpoint.credential_id}")
    return result
