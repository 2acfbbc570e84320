"""Runs the web server and the worker as child processes, and stops them together."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import click
from filelock import FileLock

from portal import installation

# -P keeps whatever is in the current folder from being imported in place of our own packages.
_PYTHON = [sys.executable, "-P", "-m"]
DROPLESS = [*_PYTHON, "portal"]
# Lets the children import this very code, wherever they are started from.
_ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).resolve().parent.parent), "MALLOC_ARENA_MAX": "2"}

port_option = click.option("--port", type=click.IntRange(0, 65_535), default=8000, show_default=True)
host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")


def listen(host: str, port: int) -> socket.socket:
    """Open the web server's socket, and set up the environment of this process's children."""
    os.environ.update(_ENVIRONMENT)
    own = f"[{host}]" if ":" in host else host
    os.environ.setdefault("DROPLESS_ALLOWED_HOSTS", f"localhost,127.0.0.1,[::1],{own}")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


def run(
    host: str, port: int, *, prepare: Callable[[], None], ready: Callable[[str], None], demo: bool = False
) -> None:
    """Serve until told to stop. `ready` gets the portal's address once it answers.

    Outside the demo the worker has a process of its own, so that no request can take a change down.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listen(host, port) as listener, ExitStack() as running:
        try:
            with FileLock(installation.default_data_dir() / installation.PREPARING_LOCK):
                application = "portal.demo_wsgi" if demo else "portal.wsgi"
                web = _start(running, web_command(listener, application), listener.fileno())
                try:
                    prepare()
                except BaseException:
                    # While it still waits for the lock, so that it never touches a database that was refused.
                    web.terminate()
                    web.wait()
                    raise
            worker_command = [*DROPLESS, "worker", "--parent", str(os.getpid())]
            worker = None if demo else _start(running, worker_command)
            ready(_wait_until_answering(web, host, listener.getsockname()[1]))
            while web.poll() is None:
                if worker and worker.poll() is not None:
                    click.echo("The worker stopped. Starting another.", err=True)
                    worker = _start(running, worker_command)
                time.sleep(1)
        except KeyboardInterrupt:
            return
    raise click.ClickException("The web server stopped.")


def run_step(*arguments: str, stdin: str = "") -> str:
    """Run a subcommand in a process of its own, so that this one stays small. Returns its output."""
    step = subprocess.run(
        [*DROPLESS, *arguments], env=os.environ | _ENVIRONMENT, input=stdin, stdout=subprocess.PIPE, text=True
    )
    if step.returncode:
        raise SystemExit(step.returncode)
    return step.stdout


def web_command(listener: socket.socket, application: str, *options: str) -> list[str]:
    settings = ["--config=python:portal.gunicorn_config", f"--bind=fd://{listener.fileno()}", *options]
    return [*_PYTHON, "gunicorn", *settings, application]


def _start(running: ExitStack, command: list[str], *descriptors: int) -> subprocess.Popen[bytes]:
    child = running.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=descriptors))
    running.callback(child.terminate)
    return child


def _wait_until_answering(web: subprocess.Popen[bytes], host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    while web.poll() is None:
        with closing(http.client.HTTPConnection(host, port, timeout=5)) as connection:
            try:
                connection.request("GET", "/healthz")
                connection.getresponse()
            except OSError:
                continue
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    raise click.ClickException("The web server did not start.")
