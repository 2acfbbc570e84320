"""The file of keys, which is all that processes share besides the database and the broker.

Its top level is the first set of keys, and `rotations` lists the later ones. It needs no Django.
"""

import hashlib
import secrets
from functools import lru_cache
from pathlib import Path
from typing import Self

import pydantic
from cryptography.fernet import Fernet


class WrongKeys(Exception):
    """The keys are missing, damaged or another installation's."""


class KeySet(pydantic.BaseModel, frozen=True, hide_input_in_errors=True):
    """A retired set keeps only its audit key, which its records need for ever."""

    session: str = pydantic.Field("", repr=False)
    audit: str = pydantic.Field(min_length=1, repr=False)
    encryption: tuple[str, ...] = pydantic.Field((), repr=False)

    @classmethod
    def new(cls) -> Self:
        return cls(
            session=secrets.token_urlsafe(50),
            audit=secrets.token_urlsafe(32),
            encryption=(Fernet.generate_key().decode(),),
        )

    @pydantic.field_validator("encryption")
    @classmethod
    def _usable(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        for key in keys:
            Fernet(key)
        return keys

    @property
    def retired(self) -> bool:
        return not (self.session and self.encryption)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(" ".join(["fingerprint", self.audit, *self.encryption]).encode()).hexdigest()


class _Document(KeySet, frozen=True):
    rotations: tuple[KeySet, ...] = ()


def text_of(sets: list[KeySet]) -> str:
    document = _Document(**sets[0].model_dump(), rotations=tuple(sets[1:]))
    return document.model_dump_json(indent=2, exclude_defaults=True) + "\n"


def read(path: Path) -> tuple[KeySet, ...]:
    """Every set, oldest first, as the file has them now."""
    try:
        sets = _parse(path.read_text("utf-8-sig"))
    except OSError as error:
        raise WrongKeys(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError:
        sets = ()
    if not sets or sets[-1].retired:
        raise WrongKeys(f"{path} is damaged. Restore it from a copy.")
    return sets


@lru_cache(maxsize=1)
def _parse(text: str) -> tuple[KeySet, ...]:
    document = _Document.model_validate_json(text)
    return KeySet(**document.model_dump(exclude={"rotations"})), *document.rotations
