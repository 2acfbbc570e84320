"""Records what a device answers to its driver's reads, as one readable file, and replays it offline."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from drivers.access import Channel, Reply
from drivers.base import Driver
from drivers.errors import DeviceError, UnreadableOutput
from drivers.redaction import MASK, redact_reply
from drivers.registry import DRIVERS
from lossless.counters import Counters
from lossless.state import State

TITLE = "Dropless recording, format 1"

_END = "end of recording"
# Masking a short secret, such as "admin", wherever it turns up would spoil the replies and so give it away.
_SHORTEST_MASKED = 8
# Control characters are written as their pictures, which a terminal shows and an editor keeps.
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\n\t"}
_CONTROLS = {picture: code for code, picture in _PICTURES.items()}
_FIELD = re.compile(r"(platform|address|note|status): ?(.*)")


class Exchange(NamedTuple):
    command: str
    reply: Reply


class Recorder:
    """A channel that keeps what passes through it."""

    def __init__(self, channel: Channel) -> None:
        self.address: str = getattr(channel, "address", "")
        self.exchanges: list[Exchange] = []
        self._channel = channel

    def run(self, command: str, *, patience: float = 1) -> Reply:
        reply = self._channel.run(command, patience=patience)
        self.exchanges.append(Exchange(command, reply))
        return reply

    def close(self) -> None:
        self._channel.close()


class _Player:
    def __init__(self, recording: "Recording") -> None:
        self.address = recording.address
        self._replies: defaultdict[str, deque[Reply]] = defaultdict(deque)
        for command, reply in recording.exchanges:
            self._replies[_loosely(command)].append(reply)

    def run(self, command: str, *, patience: float = 1) -> Reply:
        if not (replies := self._replies[_loosely(command)]):
            first_line = command.strip().partition("\n")[0][:80]
            raise UnreadableOutput(
                f"The recording has no reply to {first_line!r}. It stopped early, or is from another release."
            )
        return replies.popleft()

    def close(self) -> None:
        pass


@dataclass(frozen=True, kw_only=True)
class Recording:
    driver: Driver
    # The address at which the device was reached, from which drivers tell its management port.
    address: str = ""
    notes: tuple[str, ...] = ()
    exchanges: Sequence[Exchange] = field(repr=False)

    def read(self) -> State:
        return self.driver.read(_Player(self))

    def poll(self) -> Counters:
        player = _Player(self)
        return self.driver.poll(player, self.driver.read(player))

    def text(self) -> str:
        lines = [TITLE, f"platform: {self.driver.platform}", f"address: {self.address}"]
        lines += (f"note: {' '.join(note.split())}" for note in self.notes)
        for command, reply in self.exchanges:
            lines += ["", *_marked(">", command), *_marked("<", reply.text)]
            lines += [] if reply.status is None else [f"status: {reply.status}"]
        return "\n".join([*lines, "", _END, ""]).translate(_PICTURES)


def record(driver: Driver, channel: Channel, *, secrets: Iterable[str] = ()) -> Recording:
    """One read and one poll, redacted. Replies that the driver failed on are kept: they show why."""
    recorder, state, notes = Recorder(channel), None, []
    try:
        state = driver.read(recorder)
        notes += [*state.problems, *driver.poll(recorder, state).problems]
    except DeviceError as error:
        if not recorder.exchanges:
            raise
        notes.append(f"The driver stopped: {error}")
    known = sorted((each for each in secrets if len(each) >= _SHORTEST_MASKED), key=len, reverse=True)

    def masked(text: str) -> str:
        for secret in known:
            text = text.replace(secret, MASK)
        return redact_reply(text)

    exchanges = [
        Exchange(command, reply._replace(text=masked(reply.text))) for command, reply in recorder.exchanges
    ]
    recording = Recording(driver=driver, address=recorder.address, exchanges=exchanges)
    if state and not _gives(recording, state):
        notes.append("Masking hid something that the driver reads, so a replay differs from the live read.")
    return replace(recording, notes=tuple(map(masked, notes)))


def _gives(recording: Recording, state: State) -> bool:
    try:
        return recording.read() == state
    except DeviceError:
        return False


def is_recording(text: str) -> bool:
    return text.lstrip().startswith(TITLE)


def parse(text: str) -> Recording:
    """Raises UnreadableOutput, naming the line at fault."""
    body = text.replace("\r\n", "\n").rstrip()
    if not is_recording(body) or not body.endswith(f"\n{_END}"):
        raise UnreadableOutput(
            f"A recording begins with {TITLE!r} and ends with {_END!r}. This one is incomplete."
        )
    header: defaultdict[str, list[str]] = defaultdict(list)
    blocks: list[defaultdict[str, list[str]]] = []
    for number, line in enumerate(body.translate(_CONTROLS).split("\n")[:-1], 1):
        if line[:1] == ">" and (not blocks or "<" in blocks[-1]):
            blocks.append(defaultdict(list))
        if blocks and line[:2] in (">", "> ", "<", "< "):
            blocks[-1][line[0]].append(line[2:])
        elif (named := _FIELD.fullmatch(line.rstrip())) and (
            named[1] != "status" or re.fullmatch("-?[0-9]{1,10}", named[2])
        ):
            (blocks[-1] if blocks else header)[named[1]].append(named[2])
        elif line.strip() not in ("", TITLE):
            raise UnreadableOutput(f"Line {number} of the recording is not a command, a reply or a heading.")
    platform = "".join(header["platform"])
    if platform not in DRIVERS:
        raise UnreadableOutput(
            f"The recording is of the platform {platform[:40]!r}, which Dropless does not have."
        )
    return Recording(
        driver=DRIVERS[platform],
        address="".join(header["address"]),
        notes=tuple(header["note"]),
        exchanges=[
            Exchange("\n".join(each[">"]), Reply("\n".join(each["<"]), next(map(int, each["status"]), None)))
            for each in blocks
        ],
    )


def _marked(mark: str, text: str) -> Iterator[str]:
    return (f"{mark} {line}" if line else mark for line in text.split("\n"))


def _loosely(command: str) -> str:
    """Editors add and remove spaces at the ends of lines."""
    return " ".join(command.split())
