"""What a device presents as proof of who it is, fetched without sending any credential."""

from drivers.access import Access
from drivers.transports import ssh, winrm

# These protocols give a server no key. Confirming this text is confirming the address alone.
NO_KEY = "no key (the protocol has none)"


def presented_identity(access: Access) -> str:
    if access.protocol == "ssh":
        return ssh.presented_key(
            access.host,
            access.port,
            legacy_algorithms=access.legacy_algorithms,
            timeout=access.connect_seconds,
            via=access.via,
        )
    if access.protocol == "winrm_https":
        return winrm.presented_certificate(access.host, access.port, timeout=access.connect_seconds)
    return NO_KEY
