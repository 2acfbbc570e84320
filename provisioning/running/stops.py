"""The ways in which a run ends early."""

from provisioning.models import Status


class Stop(Exception):
    """Go no further. What stands is left standing, and `unwritten` is the status if nothing does."""

    def __init__(self, message: str, unwritten: Status = Status.FAILED) -> None:
        super().__init__(message)
        self.unwritten = unwritten


class UndoWave(Stop):
    """Put back the wave under way. The fabric may be in trouble, so earlier ones are the operator's call."""


class UndoAll(Stop):
    """A device did not take a step. Put back everything, newest first."""


class Interruption(Stop):
    """A device's state is not known. Nothing more is sent until somebody resumes or undoes the change."""


class Wait(Stop):
    """The next step is the operator's."""
