"""Gets a Kerberos ticket for a WinRM listener, with the credential's password and never the worker's own."""

from concurrent.futures import ThreadPoolExecutor

import spnego
from spnego.channel_bindings import GssChannelBindings

from drivers.access import Access
from drivers.errors import LoginRejected, Unreachable

# libkrb5 numbers the protocol's errors from here.
_FIRST_ERROR = -1765328384
# RFC 4120, section 7.5.9: unknown client, client revoked, password expired, and two forms of a wrong one.
_REJECTIONS = {_FIRST_ERROR + code for code in (6, 18, 23, 24, 31)}

Ticket = tuple[spnego.ContextProxy, bytes]


def ticket(access: Access, bindings: GssChannelBindings | None, seconds: float) -> Ticket:
    """The context, and its first token. The library takes no deadline, so it runs on a thread."""
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(_ticket, access, bindings).result(seconds)
    except TimeoutError:
        raise Unreachable(f"The Kerberos server of {access.username} did not answer in time.") from None
    finally:
        pool.shutdown(wait=False)


def _ticket(access: Access, bindings: GssChannelBindings | None) -> Ticket:
    name, at, realm = access.username.rpartition("@")
    principal = f"{name}@{realm.upper()}" if at else access.username
    try:
        context = spnego.client(
            spnego.Password(principal, access.password),
            hostname=access.host,
            service="HTTP",
            channel_bindings=bindings,
            protocol="kerberos",
        )
        return context, context.step() or b""
    except ImportError:
        raise Unreachable(
            "Kerberos is not installed on the worker. Install dropless[kerberos] there."
        ) from None
    # The optional libraries' own errors cannot be named here.
    except Exception as error:
        if getattr(error, "err_code", None) in _REJECTIONS:
            raise LoginRejected(f"Kerberos rejected the login of {principal}: {error}") from None
        raise Unreachable(f"Kerberos gave {principal} no ticket for HTTP/{access.host}: {error}") from None
