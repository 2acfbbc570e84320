"""What the commands that read a user's file share."""

import re
from pathlib import Path

import click

MAX_FILE_BYTES = 20 * 2**20


class BadInput(click.ClickException):
    exit_code = 2


def read_text(file: Path, limit: int = MAX_FILE_BYTES) -> str:
    with click.open_file(file, "rb") as stream:
        content: bytes = stream.read(limit + 1)
    if len(content) > limit:
        raise BadInput(f"{file} is larger than {limit // 2**20} MB.")
    return content.decode("utf-8-sig", errors="replace")


def printable(text: str) -> str:
    """Keep a file's control characters from acting on the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
