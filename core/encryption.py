"""Secrets at rest. The keys in use encrypt, and any that are not retired decrypt."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db.models import Model

from core import keys
from core.key_file import KeySet, WrongKeys

M = TypeVar("M", bound=type[Model])

# How every Fernet token begins: its version, and the top of its time.
TOKEN_START = "gAAAAA"
SEALED_COLUMNS: list[tuple[type[Model], str]] = []


def sealed(*columns: str) -> Callable[[M], M]:
    """Declare a model's columns that hold what `encrypt` gave, as text or anywhere in JSON.

    A rotation encrypts these again. What is in any other column is lost when its key is retired.
    """

    def declare(model: M) -> M:
        SEALED_COLUMNS.extend((model, column) for column in columns)
        return model

    return declare


def _cipher(sets: Iterable[KeySet]) -> MultiFernet:
    return MultiFernet([Fernet(key) for each in sets for key in each.encryption])


def encrypt(text: str) -> str:
    return _cipher([keys.in_use()]).encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    try:
        return _cipher(reversed(keys.reread())).decrypt(token).decode()
    except InvalidToken:
        raise WrongKeys(f"{settings.KEYS_FILE} does not hold the key to a stored secret.") from None
