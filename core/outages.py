"""Names the failures that come from what the portal runs on, and not from a fault in its code."""

from django.db import InterfaceError, OperationalError

from core import disk
from core.key_file import WrongKeys

DISK_FULL = "The portal's disk is full, so nothing can be stored. Free some space."
NO_DATABASE = "The portal's database is not answering."
WRONG_KEYS = "This host does not have the installation's current keys."


def explain(error: BaseException | None) -> str:
    """Empty for any other error. The words name no path or address, so anyone may see them."""
    if disk.is_full(error):
        return DISK_FULL
    if isinstance(error, WrongKeys):
        return WRONG_KEYS
    return NO_DATABASE if isinstance(error, OperationalError | InterfaceError) else ""
