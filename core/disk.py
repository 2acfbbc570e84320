"""Whether there is room to record what is about to be done."""

import errno
import shutil

from django.conf import settings

_MEGABYTE = 2**20


def shortage() -> str:
    """Empty while the data folder's disk has its reserve. That is for finishing or undoing a change."""
    free = shutil.disk_usage(settings.DATA_DIR).free // _MEGABYTE
    if free >= settings.DISK_RESERVE_MEGABYTES:
        return ""
    return (
        f"The disk of the portal's data folder is nearly full: {free} MB are free, "
        f"and a change needs {settings.DISK_RESERVE_MEGABYTES} MB."
    )


def is_full(error: BaseException | None) -> bool:
    """Whether an error, or one that led to it, came of a full disk here or on the database's host."""
    if error is None:
        return False
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlstate", None) == "53100"
        or getattr(error, "sqlite_errorname", None) in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
        or is_full(error.__cause__ or error.__context__)
    )
