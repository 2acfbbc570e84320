from dataclasses import replace

from drivers.access import Access
from drivers.transports.identity import presented_identity


def access_to(device, **changes):
    """How to reach a lab device, pinned to what it presents. Keywords replace fields."""
    access = Access(
        protocol=device.protocol,
        host=device.host,
        port=device.port,
        username=device.username,
        password=device.password,
        second_secret=device.password,
        legacy_algorithms=device.legacy_ssh,
    )
    return replace(access, **{"pin": presented_identity(access), **changes})
