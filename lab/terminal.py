"""Keystrokes in, screen text out: echo, line ends and the pager."""

import re
from collections.abc import Callable

from lab.session import Session

_KEYS = re.compile(r"[^\r\n]+|\r\n?|\n")


class Terminal:
    def __init__(self, session: Session, send: Callable[[str], None]) -> None:
        self.session = session
        self._send = send
        self._typed = ""
        self._after_return = False
        self._unshown: list[str] = []
        self._unsent = ""

    def start(self) -> None:
        self._write(self.session.greeting + self.session.prompt())
        self._flush()

    def feed(self, keys: str) -> None:
        if self._after_return:
            keys = keys.removeprefix("\n")
        self._after_return = keys.endswith("\r")
        # Clients send NUL to see whether the connection is alive.
        for piece in _KEYS.findall(keys.replace("\0", "")):
            if self.session.closed:
                break
            if piece[0] in "\r\n":
                self._enter()
            else:
                self._type(piece)
        self._flush()

    def _type(self, text: str) -> None:
        while text and self._unshown:
            key, text = text[0], text[1:]
            if key in "q\x03":
                self._unshown = []
            self._turn_page(self.session.page_lines)
        self._typed += text
        if self.session.echo:
            self._write(text)
        if text and self.session.one_key:
            self._enter()

    def _enter(self) -> None:
        if self._unshown:
            self._turn_page(1)
            return
        line, self._typed = self._typed, ""
        self._write("\n")
        # The echo does not wait for the command.
        self._flush()
        reply = self.session.run(line)
        self._unshown = reply.removesuffix("\n").split("\n") if reply else []
        self._show(self.session.page_lines or len(self._unshown))

    def _turn_page(self, lines: int) -> None:
        self._write(f"\r{' ' * len(self.session.more)}\r")
        self._show(lines)

    def _show(self, lines: int) -> None:
        page, self._unshown = self._unshown[:lines], self._unshown[lines:]
        ending = self.session.more if self._unshown else "" if self.session.closed else self.session.prompt()
        self._write("\n".join([*page, ending]))

    def _write(self, text: str) -> None:
        self._unsent += text

    def _flush(self) -> None:
        text, self._unsent = self._unsent, ""
        if text:
            self._send(text.replace("\n", "\r\n"))
