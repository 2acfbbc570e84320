"""StorNext's cvpaths file. Once it exists, StorNext scans only the disks that it lists."""

from pydantic import BaseModel

from drivers.drafting import Refusal
from drivers.platforms.linux import boot
from drivers.sections import Sections
from lossless.steps import Edit
from lossless.storage import DISK_FILTER, NVME_DISKS_ONLY

_FOLDER = "/usr/cvfs/config"
PATH = f"{_FOLDER}/cvpaths"
# Quantum's one line matches namespaces 1 to 9 alone.
_NVME_LINES = tuple(f"wildcard=/dev/nvme*n{'[0-9]' * digits}" for digits in (1, 2, 3))

SCRIPT = f"""\
if section stornext [ -d {_FOLDER} ]; then
  if [ -e {PATH} ]; then section cvpaths-script [ -x {PATH} ] || run cat {PATH}; fi
  section stornext-in-use grep -lsE '^[^#]*(\\scvfs\\s|<)' /proc/mounts /etc/fstab {_FOLDER}/*.cfgx
  section scsi-disks grep -ls . /sys/block/sd*/dev
fi"""


class Cvpaths(BaseModel):
    # None when there is no such file.
    text: str | None = None
    # An executable file is run as a script, and what it prints cannot be known.
    opaque: bool = False
    # StorNext mounts or serves a file system here, and the host has SCSI disks that it may be on.
    may_use_scsi: bool = False


def read(sections: Sections) -> Cvpaths | None:
    if sections["stornext"].status:
        return None
    content = sections[f"cat {PATH}"]
    return Cvpaths(
        text=None if content.status else content.text,
        opaque="cvpaths-script" in sections.found and content.status != 0,
        may_use_scsi=all(sections[key].text.strip() for key in ("stornext-in-use", "scsi-disks")),
    )


def details(cvpaths: Cvpaths | None) -> dict[str, str]:
    entries = _entries(cvpaths.text) if cvpaths else []
    if not entries:
        return {}
    only_nvme = all("=/dev/nvme" in entry for entry in entries)
    return {DISK_FILTER: NVME_DISKS_ONLY if only_nvme else ", ".join(entries)[-500:]}


def listing_nvme(cvpaths: Cvpaths | None) -> tuple[Edit, Cvpaths] | None:
    """The edit that has StorNext scan NVMe disks, and its result. Raises `Refusal` with a reason not to."""
    if cvpaths is None:
        raise Refusal(f"StorNext is not installed: the host has no {_FOLDER}.")
    if cvpaths.opaque:
        raise Refusal(f"{PATH} is a script, or unreadable. Make it list the NVMe disks yourself.")
    entries = _entries(cvpaths.text)
    if not entries and cvpaths.may_use_scsi:
        raise Refusal(
            f"A new {PATH} would hide every SCSI disk, and StorNext may be using some. Write it yourself, "
            f"listing the disks that must stay and {_NVME_LINES[0]}."
        )
    missing = "".join(f"{line}\n" for line in _NVME_LINES if line not in entries)
    if not missing:
        return None
    text = f"{cvpaths.text.rstrip()}\n{missing}" if cvpaths.text else missing
    edit = Edit(do=(boot.write_file(PATH, text),), undo=(boot.write_file(PATH, cvpaths.text),))
    return edit, cvpaths.model_copy(update={"text": text})


def _entries(text: str | None) -> list[str]:
    return [entry for line in (text or "").splitlines() if (entry := line.partition("#")[0].strip())]
