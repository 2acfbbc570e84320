"""What the lab's shell runs on: files and programs, with the few standard utilities built in."""

import errno
import fnmatch
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import lru_cache

from lab.session import Result

Program = Callable[[list[str]], Result]


class WouldWrite(Exception):
    """A trial run reached a command that changes the machine."""


def os_error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


@lru_cache(maxsize=64)
def _directories(paths: tuple[str, ...]) -> dict[str, set[str]]:
    """What each directory holds."""
    children: dict[str, set[str]] = {}
    for path in paths:
        while path:
            path, _, name = path.rpartition("/")
            seen = path in children
            children.setdefault(path, set()).update([name] if name else [])
            if seen:
                break
    return children


class Machine(ABC):
    """Lives for one script. A `trial` one stops at the first write, which tells reads from writes."""

    def __init__(self, *, trial: bool = False) -> None:
        self._trial = trial
        self._listing: tuple[Mapping[str, str], dict[str, set[str]]] | None = None
        self.executables: set[str] = set()
        self.programs: dict[str, Program] = {
            "cat": self._cat,
            "grep": self._grep,
            "mkdir": lambda args: self._change_each("mkdir", args, self._mkdir),
            "rmdir": lambda args: self._change_each("rmdir", args, lambda path, _: self.remove(f"{path}/")),
            "rm": lambda args: self._change_each("rm", args, lambda path, _: self.remove(path)),
        }

    @abstractmethod
    def list_files(self) -> Mapping[str, str]:
        """Text by absolute path. An empty directory is listed with a final slash."""

    @abstractmethod
    def store(self, path: str, text: str) -> None:
        """Write a file or, with a final slash, make a directory. Raises OSError."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """Raises OSError."""

    def changing(self) -> None:
        """A program calls this before it changes anything."""
        if self._trial:
            raise WouldWrite
        self._listing = None

    @property
    def files(self) -> Mapping[str, str]:
        return self._listed()[0]

    def is_directory(self, path: str) -> bool:
        return path.rstrip("/") in self._listed()[1]

    def exists(self, path: str) -> bool:
        return path in self.files or self.is_directory(path)

    def write(self, path: str, text: str) -> None:
        if not self.is_directory(path.rpartition("/")[0]):
            raise os_error(errno.ENOENT)
        self.changing()
        self.store(path, text)

    def glob(self, pattern: str) -> list[str]:
        children = self._listed()[1]
        found = [""] if pattern.startswith("/") else []
        for part in pattern.split("/")[1:]:
            found = [
                f"{parent}/{name}"
                for parent in found
                for name in fnmatch.filter(children.get(parent, ()), part)
            ]
        return sorted(found)

    def _listed(self) -> tuple[Mapping[str, str], dict[str, set[str]]]:
        if self._listing is None:
            files = self.list_files()
            plain = {path: text for path, text in files.items() if not path.endswith("/")}
            self._listing = plain, _directories(tuple(files))
        return self._listing

    def _cat(self, paths: list[str]) -> Result:
        errors = "".join(
            f"cat: {path}: No such file or directory\n" for path in paths if path not in self.files
        )
        return Result("".join(self.files.get(path, "") for path in paths), errors, int(bool(errors)))

    def _grep(self, args: list[str]) -> Result:
        flags = "".join(arg[1:] for arg in args if arg.startswith("-"))
        if unknown := set(flags) - set("EFHRalqrsxz"):
            return Result(stderr=f"grep: invalid option -- '{min(unknown)}'\n", status=2)
        pattern, *named = (arg for arg in args if not arg.startswith("-"))
        pattern = re.escape(pattern) if "F" in flags else pattern
        pattern = f"^(?:{pattern})$" if "x" in flags else pattern
        missing = [path for path in named if not self.exists(path)]
        recursive = "r" in flags.lower()
        found: list[str] = []
        for name in named:
            below = sorted(path for path in self.files if path.startswith(f"{name}/")) if recursive else []
            for path in below or [name]:
                lines = [line for line in self.files.get(path, "").splitlines() if re.search(pattern, line)]
                label = f"{path}:" if "H" in flags or below or len(named) > 1 else ""
                found += [path] * bool(lines) if "l" in flags else [label + line for line in lines]
        errors = "".join(f"grep: {path}: No such file or directory\n" for path in missing if "s" not in flags)
        if "q" in flags and found:
            return Result()
        return Result("".join(f"{line}\n" for line in found), errors, 2 if missing else int(not found))

    def _mkdir(self, path: str, flags: list[str]) -> None:
        if not self.exists(path):
            self.changing()
            self.store(f"{path}/", "")
        elif "-p" not in flags:
            raise os_error(errno.EEXIST)

    def _change_each(self, name: str, args: list[str], change: Callable[[str, list[str]], None]) -> Result:
        flags = [arg for arg in args if arg.startswith("-")]
        verb = {"mkdir": "cannot create directory", "rmdir": "failed to remove", "rm": "cannot remove"}[name]
        for path in (arg for arg in args if arg not in flags):
            self.changing()
            try:
                change(path, flags)
            except OSError as error:
                if "-f" not in flags or error.errno != errno.ENOENT:
                    return Result(stderr=f"{name}: {verb} '{path}': {error.strerror}\n", status=1)
        return Result()
