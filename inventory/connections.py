"""Opens connections to devices without leaking a credential or getting its account locked."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TypeVar, cast

from django.conf import settings
from django.db.models import F

from core import audit, leases
from core.access import PORTAL
from core.leases import Holder
from drivers.access import Access, Channel
from drivers.controllers import Controllers
from drivers.errors import DeviceError, IdentityError, LoginRejected, UnknownPlatform, Unreachable
from drivers.transports.identity import presented_identity
from inventory import credentials
from inventory.models import Credential, Device, Endpoint

T = TypeVar("T")

# A password can be rotated at any time, so one accepted login vouches for others only this long.
TRUSTED_SECONDS = 5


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


def log_in(device: Device, attempt: Callable[[Access], T], *, controller: int = 1) -> T:
    endpoint = device.endpoints.select_related("credential").filter(controller=controller).first()
    if endpoint is None:
        raise Unreachable(f"{device} has no address.")
    _require_usable(endpoint)
    access = _access(endpoint)
    trusted = bool(endpoint.pin) and _just_accepted(endpoint.credential)
    try:
        if trusted:
            return _counted(endpoint, access, attempt)
        # Dead devices drop out here, before they can hold up the logins of others.
        _check_identity(endpoint, access)
        with _cautious_turn(endpoint):
            return _counted(endpoint, access, attempt)
    except IdentityError:
        if trusted:
            _check_identity(endpoint, access)
        raise


def _just_accepted(credential: Credential) -> bool:
    return credential.proven and leases.live().filter(name=f"accepted:{credential.pk}").exists()


def _require_usable(endpoint: Endpoint) -> None:
    credential = endpoint.credential
    if credential.suspended:
        raise LoginRejected(
            f"The credential {credential} is suspended after {credential.rejections} rejections in a row. "
            "Enter its password again."
        )
    if endpoint.login_rejected:
        raise LoginRejected(
            f"The device rejected the credential {credential}, so it is not being tried again. "
            "Correct it, or test access to try once more."
        )
    if endpoint.pin and endpoint.pin_limited_to not in (None, credential.stored_by_id):
        raise IdentityError(f"An admin must confirm this device's key before {credential} is sent to it.")


def _access(endpoint: Endpoint) -> Access:
    return Access(
        protocol=endpoint.protocol,  # type: ignore[arg-type]
        host=endpoint.address,
        port=endpoint.port,
        controller=endpoint.controller,
        username=endpoint.credential.username,
        pin=endpoint.pin,
        legacy_algorithms=endpoint.legacy_algorithms,
        connect_seconds=settings.DEVICE_CONNECT_SECONDS,
        reply_seconds=settings.DEVICE_REPLY_SECONDS,
        **credentials.secrets_of(endpoint.credential),
    )


def _check_identity(endpoint: Endpoint, access: Access) -> None:
    """Note which key the device presents, for a person to confirm, and stop unless it is the pinned one."""
    presented = presented_identity(access)
    unmoved = Endpoint.objects.filter(
        pk=endpoint.pk, address=endpoint.address, port=endpoint.port, protocol=endpoint.protocol
    )
    unmoved.update(presented=presented)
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
def _cautious_turn(endpoint: Endpoint) -> Iterator[None]:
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


def _counted(endpoint: Endpoint, access: Access, attempt: Callable[[Access], T]) -> T:
    # A login that was under way when the secret changed says nothing about the new one.
    credential = Credential.objects.filter(pk=endpoint.credential_id, secrets=endpoint.credential.secrets)
    try:
        result = attempt(access)
    except LoginRejected as error:
        with audit.action():
            if credential.update(rejections=F("rejections") + 1, proven=False):
                Endpoint.objects.filter(pk=endpoint.pk).update(login_rejected=True)
            audit.record(PORTAL, "device.login_rejected", endpoint.device, detail=str(error))
        raise
    if not endpoint.credential.proven:
        credential.update(rejections=0, proven=True)
    Holder(TRUSTED_SECONDS).acquire(f"accepted:{endpoint.credential_id}")
    return result
