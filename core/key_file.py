"""The file of keys, which is all that processes share besides the database and the broker.

Its top level is the first set of keys, and `rotations` lists the later ones. The supervising
process reads it too, so nothing heavy is imported here.
"""

import base64
import hashlib
import json
import re
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

_FERNET_KEY = r"[\w-]{43}="


class WrongKeys(Exception):
    """The keys are missing, damaged or another installation's."""


@dataclass(frozen=True, repr=False, kw_only=True)
class KeySet:
    """A retired set keeps only its audit key, which its records need for ever."""

    session: str = ""
    audit: str
    encryption: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not all(isinstance(key, str) for key in (self.session, self.audit)):
            raise TypeError
        if not self.audit or not all(re.fullmatch(_FERNET_KEY, key, re.ASCII) for key in self.encryption):
            raise ValueError

    @classmethod
    def new(cls) -> Self:
        return cls(
            session=secrets.token_urlsafe(50),
            audit=secrets.token_urlsafe(32),
            encryption=(base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),),
        )

    @property
    def retired(self) -> bool:
        return not (self.session and self.encryption)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(" ".join(["fingerprint", self.audit, *self.encryption]).encode()).hexdigest()


def text_of(first: KeySet, *later: KeySet) -> str:
    return json.dumps(asdict(first) | {"rotations": [asdict(each) for each in later]}, indent=2) + "\n"


def read(path: Path) -> tuple[KeySet, ...]:
    """Every set, oldest first."""
    try:
        document = json.loads(path.read_bytes())
        sets = tuple(
            KeySet(session=each["session"], audit=each["audit"], encryption=tuple(each["encryption"]))
            for each in (document, *document.get("rotations", ()))
        )
    except OSError as error:
        raise WrongKeys(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError, KeyError, AttributeError):
        sets = ()
    if not sets or sets[-1].retired:
        raise WrongKeys(f"{path} is damaged. Restore it from a copy.")
    return sets
