"""A switch's command line over SSH.

netmiko opens and writes to the terminal. Its session preparation and `send_command` poll with
sleeps, so reading is done here by blocking on the channel up to the prompt.

Commands are never typed ahead: a terminal echoes early input into the middle of the running
command's output, and a pager or a question would take it for an answer.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import paramiko

from drivers.access import Access, Reply
from drivers.errors import DeviceError, LoginRejected, NoPrompt, NoReply, PermissionDenied, Rejected
from drivers.redaction import redact
from drivers.transports.ssh import CONNECTION_ERRORS, Receiver, closed_after, log_in

# Prompts, pagers and questions are looked for in this much of the end of a reply, and no further.
_TAIL_BYTES = 512
# Some switches shorten a long host name in configuration prompts.
_HOST_STEM = 16
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]{0,32}[ -/]?[@-~]|[()][0-9A-B]|[=>78EM])|[\x00\x07]")
_PASSWORD_QUESTION = re.compile(r"password: ?$", re.IGNORECASE)
_GROUP_NAME = re.compile(r"\(\?P<\w+>")
_ERASED_PAGER = re.compile(r"\A[\r\x08]+ *[\r\x08]+")


@dataclass(frozen=True, slots=True, kw_only=True)
class Dialect:
    """How one platform's terminal behaves. Patterns meet the last line, with escapes removed."""

    # Must match the whole prompt in every mode. A group named `host` is held to its value at login.
    prompt: re.Pattern[str] = re.compile(r"(?P<host>\w[\w.:/@-]*)(?:\([^()]*\))?[>#] ?")
    # Sent once after login and `enable`, to turn off paging and wrapping.
    setup: tuple[str, ...] = ()
    # Sent when the login lands on a prompt that ends in ">". It may ask for the second secret.
    enable: str | None = None
    # Answered with a space, for accounts that may not turn paging off.
    pager: re.Pattern[str] = re.compile(r" ?--\s?More\s?-- ?$")
    # Questions to the text that answers them, line ending included. Others run into the deadline.
    confirmations: Mapping[re.Pattern[str], str] = field(default_factory=dict)
    newline: str = "\n"
    # How a device that leaves the login to its terminal asks for the user's name.
    user_question: re.Pattern[str] | None = None
    # Like `confirmations`, for what may be asked between the login and the first prompt.
    login_answers: Mapping[re.Pattern[str], str] = field(default_factory=dict)


class _Quoted(NamedTuple):
    """A command as an error names it. Most never need that, so secrets are masked only then."""

    command: str

    def __str__(self) -> str:
        return repr(redact(self.command))


class CliChannel:
    """Connects when made. Raises Unreachable, IdentityError, LoginRejected or PermissionDenied."""

    def __init__(
        self, access: Access, dialect: Dialect, *, transport: paramiko.Transport | None = None
    ) -> None:
        """A `transport` that is already logged in saves a login."""
        self.prompt = ""
        self._dialect = dialect
        self._reply_seconds = access.reply_seconds
        self._host_stem = ""
        self._answers = dialect.login_answers
        self._transport = transport or log_in(access)
        # Which of the device's addresses this is, so that its driver can leave that one alone.
        self.address: str = self._transport.getpeername()[0]
        try:
            self._open_terminal(access)
            self._prepare(access)
        except NoReply as error:
            self.close()
            raise NoPrompt(f"{access.host} accepted the login but gave no usable prompt. {error}") from None
        except DeviceError:
            self.close()
            raise

    def run(self, command: str, *, patience: float = 1) -> Reply:
        """The reply without the echo and the prompt. A refusal is text like any other."""
        if not command.isprintable() or "?" in command:
            raise Rejected(redact(command), "a command must be one line, with no control character or '?'.")
        text = self._exchange(command, _Quoted(command), self._reply_seconds * patience)
        first, _, rest = text.partition("\n")
        # A terminal scrolls a line wider than itself, so only one end of the echo may be intact.
        echoed = command[:24].strip() in first or command[-24:].strip() in first
        return Reply(rest if echoed or not first.strip() else text)

    def close(self) -> None:
        self._transport.close()

    def _open_terminal(self, access: Access) -> None:
        # netmiko loads all of its platforms, which the web server and most commands have no use for.
        from drivers.transports.ssh_terminal import Terminal  # noqa: PLC0415

        self._terminal = Terminal(access.host, self._transport)
        try:
            with closed_after(access.connect_seconds, self._transport):
                self._terminal.establish_connection()
        except CONNECTION_ERRORS:
            if self._transport.is_active():
                raise PermissionDenied(f"{access.host} gives {access.username!r} no command line.") from None
            raise NoReply("It did not open a terminal.") from None
        self._channel = cast(paramiko.Channel, self._terminal.remote_conn)

    def _prepare(self, access: Access) -> None:
        asks_user = self._dialect.user_question
        self._exchange(None, "the login", self._reply_seconds, until=asks_user)
        if asks_user and asks_user.search(self.prompt):
            self._log_in_at_terminal(asks_user, access)
        self._answers = self._dialect.confirmations
        if self._dialect.enable and self.prompt.rstrip().endswith(">"):
            self._enable(self._dialect.enable, access)
        for command in self._dialect.setup:
            self.run(command)
        if match := self._dialect.prompt.fullmatch(self.prompt):
            self._host_stem = match.groupdict().get("host", "")[:_HOST_STEM]

    def _log_in_at_terminal(self, asks_user: re.Pattern[str], access: Access) -> None:
        """The password is sent only when asked for, and once."""
        if access.private_key or not (access.username + access.password).isprintable():
            raise LoginRejected(f"{access.host} asks for a password in its terminal. Store a plain one.")
        question = any_of([asks_user, _PASSWORD_QUESTION])
        self._exchange(access.username, "the user name", self._reply_seconds, until=question)
        if _PASSWORD_QUESTION.search(self.prompt):
            try:
                self._exchange(access.password, "the password", self._reply_seconds, until=question)
            except NoReply:
                # A refusal here can be any words or a hang-up, and to try again could lock the account.
                raise LoginRejected(
                    f"{access.host} gave no prompt after the password of {access.username!r}."
                ) from None
        if "old password" in self.prompt.lower():
            raise PermissionDenied(
                f"{access.host} insists that {access.username!r} changes its password first."
            )
        if question.search(self.prompt):
            raise LoginRejected(f"{access.host} rejected the login of {access.username!r}.")

    def _enable(self, command: str, access: Access) -> None:
        self._exchange(command, repr(command), self._reply_seconds, until=_PASSWORD_QUESTION)
        if _PASSWORD_QUESTION.search(self.prompt) and access.second_secret.isprintable():
            self._exchange(access.second_secret, repr(command), self._reply_seconds, until=_PASSWORD_QUESTION)
        if not self.prompt.rstrip().endswith("#"):
            raise PermissionDenied(f"{access.host} refused {command!r}. Check the enable secret.")

    def _exchange(
        self, line: str | None, subject: object, seconds: float, *, until: re.Pattern[str] | None = None
    ) -> str:
        receiver = Receiver(self._channel, seconds, subject)
        try:
            if line is not None:
                # Whatever came unasked, such as a log message, is no part of this reply.
                while self._channel.recv_ready():
                    receiver.receive()
                self._channel.settimeout(seconds)
                self._terminal.write_channel(line + self._dialect.newline)
            return self._read_to_prompt(receiver, until, after_newline=line is not None)
        except (NoReply, *CONNECTION_ERRORS) as error:
            # The rest of this reply could otherwise be taken for the next one.
            self.close()
            raise (error if isinstance(error, NoReply) else receiver.cut_off()) from None

    def _read_to_prompt(
        self, receiver: Receiver, until: re.Pattern[str] | None, *, after_newline: bool
    ) -> str:
        pages: list[str] = []
        page = bytearray()
        while chunk := receiver.receive():
            page += chunk
            # A terminal may redraw its prompt while it echoes.
            after_newline = after_newline and b"\n" not in chunk
            if after_newline or self._channel.recv_ready():
                continue
            last = _plain(page[-_TAIL_BYTES:]).rpartition("\n")[2].rpartition("\r")[2].rpartition("\x08")[2]
            if self._is_prompt(last) or (until and until.search(last)):
                self.prompt = last
                pages.append(_plain(page).removesuffix(last))
                return "".join(_ERASED_PAGER.sub("", each) for each in pages).replace("\r", "")
            if pager := self._dialect.pager.search(last):
                pages.append(_plain(page).removesuffix(pager[0]))
                answer = " "
            elif answer := self._answer_to(last):
                pages.append(_plain(page))
            else:
                continue
            page.clear()
            self._terminal.write_channel(answer)
        raise receiver.cut_off()

    def _is_prompt(self, line: str) -> bool:
        match = self._dialect.prompt.fullmatch(line)
        return match is not None and match.groupdict().get("host", "").startswith(self._host_stem)

    def _answer_to(self, line: str) -> str:
        answers = self._answers.items()
        return next((answer for question, answer in answers if question.search(line)), "")


def any_of(patterns: Iterable[re.Pattern[str]]) -> re.Pattern[str]:
    """One pattern for several, each keeping its flags but not the names of its groups."""
    scoped = []
    for each in patterns:
        flags = "i" * bool(each.flags & re.IGNORECASE) + "x" * bool(each.flags & re.VERBOSE)
        scoped.append(f"(?{flags}:{_GROUP_NAME.sub('(?:', each.pattern)})")
    return re.compile("|".join(scoped) or "(?!)")


def _plain(received: bytearray) -> str:
    text = received.decode(errors="replace")
    # Looking for each character is a hundred times as fast as the pattern, and long replies seldom have one.
    return _ESCAPES.sub("", text) if any(each in text for each in "\x1b\x00\x07") else text
