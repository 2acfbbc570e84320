"""The script and systemd unit that make one login again at boot."""

import hashlib
import re

from drivers.platforms.linux import boot
from drivers.platforms.linux.model import BootFiles
from lossless.storage import PROTOCOL_LABELS

NAME = re.compile(rf"dropless-((?:{'|'.join(PROTOCOL_LABELS)})-[0-9a-f._]+)\.(?:sh|service)$", re.MULTILINE)


def name_of(protocol: str, address: str) -> str:
    return f"{protocol}-{address.replace(':', '_')}"


def script(commands: str) -> str:
    return _sealed(f"{commands}\n")


def unit(name: str, top: str) -> str:
    """A port can take a minute to forward after boot, and systemd before 244 cannot restart a oneshot."""
    return _sealed(f"""[Unit]
Description=Storage login {name}
Wants=network-online.target remote-fs-pre.target
After=network-online.target {boot.unit_name(top)} iscsid.service
Before=nvmf-autoconnect.service remote-fs-pre.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'for try in 1 2 3 4 5 6; do /bin/sh {boot.script_path(name)} && exit; sleep 10; done; exit 1'

[Install]
WantedBy=multi-user.target
""")


def is_ours(files: BootFiles) -> bool:
    """An empty file counts as ours, since a write that was cut short leaves one."""
    return all(text == _sealed(text.split("\n", 2)[-1]) for text in (files.script, files.unit) if text)


def _sealed(body: str) -> str:
    """The checksum tells a file that someone has edited, and may have put a secret in."""
    return f"{boot.HEADER}\n# Checksum {hashlib.sha256(body.encode()).hexdigest()[:16]}\n{body}"
