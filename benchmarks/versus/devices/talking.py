"""How the benchmark asks a side's process for work: a line of JSON each way. Needs no package."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Agent:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process, self.pid = process, process.pid

    def ask(self, method: str, *arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([method, arguments]), file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            raise RuntimeError(f"The process ended during {method}, for the reason above.")
        return json.loads(reply)


@contextmanager
def started(python: object, module: str) -> Iterator[Agent]:
    command = [str(python), "-m", f"{__package__}.{module}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Agent(process)


def serve(agent: object) -> None:
    for line in sys.stdin:
        method, arguments = json.loads(line)
        sys.stdout.write(f"{json.dumps(getattr(agent, method)(*arguments))}\n")
        sys.stdout.flush()
