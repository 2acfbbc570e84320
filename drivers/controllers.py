"""One channel to a device that has an endpoint for each of its controllers."""

import re
from collections.abc import Mapping

from drivers.access import Channel, Reply

# The status of a reply from a controller that has no endpoint. No shell gives it.
NO_ENDPOINT = -1

_ADDRESSED = re.compile(r"c([0-9]): (.*)", re.DOTALL)


def addressed(controller: int, command: str) -> str:
    """The controller is part of the line, so previews, transcripts and recordings all show it."""
    return f"c{controller}: {command}"


class Controllers:
    """A line that names no controller goes to the first."""

    def __init__(self, channels: Mapping[int, Channel]) -> None:
        self.channels = dict(channels)

    def run(self, command: str, *, patience: float = 1) -> Reply:
        match = _ADDRESSED.fullmatch(command)
        number, line = (int(match[1]), match[2]) if match else (min(self.channels), command)
        if number not in self.channels:
            return Reply("", NO_ENDPOINT)
        return self.channels[number].run(line, patience=patience)

    def close(self) -> None:
        for channel in self.channels.values():
            channel.close()
