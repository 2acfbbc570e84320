"""Runs PowerShell scripts on a Windows host through a WinRS shell.

One powershell.exe serves the whole connection and takes each script on stdin. A script therefore
costs two round trips, has no length limit, and finds its modules already loaded.
"""

import base64
import math
import re
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException
from xml.etree.ElementTree import ParseError

from pypsrp.exceptions import WinRMError, WSManFaultError
from pypsrp.shell import CommandState, Process, WinRS
from pypsrp.wsman import WSMan
from spnego.exceptions import SpnegoError

from drivers.access import Access, Reply
from drivers.errors import DeviceError, IdentityError, LoginRejected, NoReply, PermissionDenied, Unreachable
from drivers.transports.winrm_http import Connection, dial, fingerprint, seconds_until

LARGEST_REPLY_BYTES = 4 << 20
# Windows's own number for it, both as a script's status and as a fault code.
ACCESS_DENIED = 5

# Base64 in both directions keeps the console's code page away from the text.
BOOTSTRAP = """\
$ErrorActionPreference = 'Stop'
$ProgressPreference = $WarningPreference = 'SilentlyContinue'
while ($null -ne ($request = [Console]::In.ReadLine())) {
  $status = 0
  try {
    $source = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($request))
    $text = @(& ([scriptblock]::Create($source))) -join "`n"
  } catch {
    $status = if ($_.CategoryInfo.Category -eq 'PermissionDenied') { 5 } else { 1 }
    $text = $_.Exception.Message
  }
  $encoded = [Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($text))
  [Console]::Out.WriteLine("dropless:${status}:$encoded")
  [Console]::Out.Flush()
}
"""
# Without "-InputFormat None", PowerShell may itself read stdin as pipeline input.
ARGUMENTS = (
    *("-NoProfile", "-NonInteractive", "-InputFormat", "None", "-EncodedCommand"),
    base64.b64encode(BOOTSTRAP.encode("utf-16-le")).decode(),
)

_REPLY = re.compile(rb"dropless:(\d):([A-Za-z0-9+/=]*)\r?\n")
_LONGEST_RECEIVE_SECONDS = 20
_CLOSING_SECONDS = 2
# A shell whose worker died goes away after this long. An account may hold only so many.
_IDLE_SECONDS = 1800
# The last four are what pypsrp lets out when a reply is malformed.
_FAILURES = (
    *(OSError, HTTPException, WinRMError, SpnegoError, ParseError),
    *(ValueError, LookupError, AttributeError, struct.error),
)


def presented_certificate(host: str, port: int, *, timeout: float) -> str:
    """The fingerprint of an HTTPS listener's certificate. Sends no credential."""
    connection, certificate = dial(host, port, tls=True, deadline=time.monotonic() + timeout)
    connection.close()
    return fingerprint(certificate)


class WinRmChannel:
    """A reply's status is 0, `ACCESS_DENIED`, or 1 for any other error, whose message is the text."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._connection = Connection(access)
        self._wsman = WSMan("unused", auth="ntlm")
        self._wsman.transport = self._connection  # type: ignore[assignment]
        self._shell = WinRS(self._wsman, no_profile=True, idle_time_out=_IDLE_SECONDS)
        self._process = Process(self._shell, "powershell.exe", list(ARGUMENTS))
        self._in_step = True
        try:
            with self._within(access.connect_seconds, Unreachable):
                self._shell.open()
                self._process.begin_invoke()
        except DeviceError:
            self.close()
            raise

    @property
    def address(self) -> str:
        return self._connection.peer_address

    def run(self, command: str, *, patience: float = 1) -> Reply:
        if not self._in_step:
            raise NoReply(f"The connection to {self._access.host} was lost.")
        # Until this reply is in, the next script could be given it as its own.
        self._in_step = False
        request = base64.b64encode(command.encode()) + b"\r\n"
        with self._within(self._access.reply_seconds * patience, NoReply):
            size = self._wsman.max_payload_size
            for start in range(0, len(request), size):
                self._process.send(request[start : start + size], end=False)
            reply = self._receive()
        self._in_step = True
        return reply

    def close(self) -> None:
        """Deleting the shell also ends a script that is still running."""
        self._in_step = False
        with suppress(DeviceError), self._within(min(_CLOSING_SECONDS, self._access.reply_seconds), NoReply):
            self._shell.close()
        self._shell.opened = False
        self._connection.close()

    def _receive(self) -> Reply:
        process = self._process
        # Stderr carries progress records as CLIXML, and matters only if PowerShell itself ends.
        process.stdout = process.stderr = b""
        while not (found := _REPLY.search(process.stdout)):
            if process.state == CommandState.DONE:
                reason = process.stderr.decode(errors="replace").strip()[-300:]
                raise NoReply(f"PowerShell on {self._access.host} ended with status {process.rc}. {reason}")
            remaining = seconds_until(self._connection.deadline)
            process.poll_invoke(timeout=min(math.ceil(remaining), _LONGEST_RECEIVE_SECONDS))
            if len(process.stdout) + len(process.stderr) > LARGEST_REPLY_BYTES:
                raise NoReply(f"The reply of {self._access.host} is over {LARGEST_REPLY_BYTES >> 20} MB.")
        return Reply(base64.b64decode(found[2]).decode(), int(found[1]))

    @contextmanager
    def _within(self, seconds: float, failure: type[DeviceError]) -> Iterator[None]:
        self._connection.deadline = time.monotonic() + seconds
        host = self._access.host
        try:
            yield
        except TimeoutError as error:
            raise failure(f"WinRM on {host} did not answer within {seconds:g} s.") from error
        except (LoginRejected, IdentityError):
            # Even deleting the shell would be a second attempt, and those lock accounts.
            self._shell.opened = False
            raise
        except Unreachable as error:
            raise failure(str(error)) from error
        except WSManFaultError as error:
            if error.code == ACCESS_DENIED:
                raise PermissionDenied(f"{self._access.username} may not run commands on {host}.") from error
            raise failure(f"WinRM on {host} failed: {error.reason or error.code}") from error
        except _FAILURES as error:
            raise failure(f"WinRM on {host} failed: {str(error)[:300]}") from error
