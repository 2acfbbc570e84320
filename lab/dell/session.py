"""The commands that OS9 and OS10 spell alike."""

from typing import Any

from lab.cli import CliSession
from lab.configtree import Node
from lab.grammar import Commands

Session = CliSession[Any]


def selected(session: Session) -> list[Node]:
    """The interfaces being configured."""
    return [session.device.interface(name) for name in session.mode.subject]


def keep_as_typed(commands: Commands, modes: str, prefix: str, syntax: str) -> None:
    """An interface line that nothing else depends on, and its `no` form."""

    @commands.write(modes, f"{prefix} {syntax}")
    def put(session: Session, value: object) -> None:
        for node in selected(session):
            node.put(prefix, value)

    @commands.write(modes, f"no {prefix}")
    def remove(session: Session) -> None:
        for node in selected(session):
            node.remove(prefix)


def add_common(commands: Commands, interface_modes: str) -> None:
    keep_as_typed(commands, interface_modes, "description", "<text>")
    keep_as_typed(commands, interface_modes, "spanning-tree", "<text>")

    @commands.session("exec", "terminal length <0-512>")
    def terminal_length(session: Session, lines: int) -> None:
        session.page_lines = lines

    @commands.session("exec", "exit")
    def leave(session: Session) -> None:
        session.leave()

    @commands.session("exec", "end")
    def end(session: Session) -> None:
        session.leave_all()

    @commands.write("exec", "configure [terminal]", navigates=True)
    def configure(session: Session, _: bool) -> None:
        session.enter("config")

    @commands.write("exec", "write memory")
    def save(session: Session) -> None:
        session.device.save()

    @commands.write(interface_modes, "[no] shutdown")
    def shutdown(session: Session, no: bool) -> None:
        for node in selected(session):
            node.discard(node.child("shutdown" if no else "no shutdown"))
            node.ensure("no shutdown" if no else "shutdown")
