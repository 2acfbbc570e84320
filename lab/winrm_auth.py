"""What secures a WinRM connection: the listener's certificate, NTLM and message sealing."""

import base64
import hashlib
import os
import re
import ssl
import struct
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import IO, Protocol

import spnego
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from spnego.channel_bindings import GssChannelBindings
from spnego.exceptions import SpnegoError

from lab.session import Account

_PROTOCOL = "application/HTTP-SPNEGO-session-encrypted"
SEALED_TYPE = f'multipart/encrypted;protocol="{_PROTOCOL}";boundary="Encrypted Boundary"'
_SEALED = re.compile(rb"application/octet-stream\r\n(.{4})(.*)--Encrypted Boundary--\r\n$", re.DOTALL)
_AUTHENTICATE = b"NTLMSSP\0\x03"
_DOMAIN_FIELD, _USER_FIELD = 28, 36
_ACCOUNTS_LOCK = threading.Lock()


class Accounts(Protocol):
    password: str
    read_only_password: str
    logins: list[tuple[str, bool]]

    def account(self, username: str) -> Account | None: ...


def new_certificate(hostname: str) -> bytes:
    """A private key and its self-signed certificate, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, hostname)])
    now = datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now, now + timedelta(days=365)
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)


def tls_context(identity: bytes) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(identity)
        context.load_cert_chain(file.name)
    return context


def channel_bindings(identity: bytes) -> GssChannelBindings:
    digest = hashlib.sha256(x509.load_pem_x509_certificate(identity).public_bytes(serialization.Encoding.DER))
    return GssChannelBindings(application_data=b"tls-server-end-point:" + digest.digest())


@cache
def _accounts_file() -> IO[bytes]:
    """pyspnego takes accounts only from this one file, so it is rewritten for each login."""
    file = tempfile.NamedTemporaryFile(buffering=0, prefix="lab-ntlm-")  # noqa: SIM115
    os.environ["NTLM_USER_FILE"] = file.name
    return file


def _field(token: bytes, position: int) -> str:
    length, _, offset = struct.unpack_from("<HHI", token, position)
    return token[offset : offset + length].decode("utf-16-le")


class Login:
    """One connection's NTLM exchange. `account` is set once it has succeeded."""

    def __init__(self, accounts: Accounts, bindings: GssChannelBindings | None) -> None:
        _accounts_file()
        self._accounts = accounts
        self._context = spnego.server(
            protocol="ntlm", channel_bindings=bindings, options=spnego.NegotiateOptions.use_ntlm
        )
        self.account: Account | None = None

    def step(self, authorization: str) -> str:
        """Take an Authorization header and give the WWW-Authenticate header for a 401."""
        token = base64.b64decode(authorization.removeprefix("Negotiate "))
        if not token.startswith(_AUTHENTICATE):
            return f"Negotiate {base64.b64encode(self._context.step(token) or b'').decode()}"
        username = _field(token, _USER_FIELD)
        account = self._accounts.account(username)
        if account and self._proves(token, account):
            self.account = account
        self._accounts.logins.append((username, self.account is not None))
        return "Negotiate"

    def unseal(self, body: bytes) -> bytes:
        parts = _SEALED.search(body)
        if not parts:
            raise ValueError("The message is not sealed.")
        length = int.from_bytes(parts[1], "little")
        return self._context.unwrap_winrm(parts[2][:length], parts[2][length:])

    def seal(self, message: bytes) -> bytes:
        signature, sealed, _ = self._context.wrap_winrm(message)
        head = (
            f"--Encrypted Boundary\r\n\tContent-Type: {_PROTOCOL}\r\n"
            f"\tOriginalContent: type=application/soap+xml;charset=UTF-8;Length={len(message)}\r\n"
            "--Encrypted Boundary\r\n\tContent-Type: application/octet-stream\r\n"
        )
        length = len(signature).to_bytes(4, "little")
        return head.encode() + length + signature + sealed + b"--Encrypted Boundary--\r\n"

    def _proves(self, token: bytes, account: Account) -> bool:
        password = self._accounts.read_only_password if account.read_only else self._accounts.password
        with _ACCOUNTS_LOCK:
            file = _accounts_file()
            file.seek(0)
            file.write(f"{_field(token, _DOMAIN_FIELD)}:{account.username}:{password}\n".encode())
            file.truncate()
            try:
                self._context.step(token)
            except SpnegoError:
                return False
        return True
