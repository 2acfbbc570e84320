"""The WS-Management remote shell (MS-WSMV): shells, their processes, and the SOAP that drives them."""

import asyncio
import base64
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Protocol
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from lab.faults import Disconnect
from lab.session import Account

_SHELL = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell"
_NAMESPACES = (
    'xmlns:s="http://www.w3.org/2003/05/soap-envelope" '
    'xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing" '
    'xmlns:x="http://schemas.xmlsoap.org/ws/2004/09/transfer" '
    'xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" '
    f'xmlns:f="http://schemas.microsoft.com/wbem/wsman/1/wsmanfault" xmlns:rsp="{_SHELL}"'
)
ACCESS_DENIED = 5
NOT_SUPPORTED = 50
TIMED_OUT = 2150858793
SHELL_NOT_FOUND = 2150858843
LARGEST_ENVELOPE_BYTES = 500 * 1024
LONGEST_COMMAND_LINE = 8191
OUTPUT_BYTES_PER_RECEIVE = 96 * 1024


class Output(NamedTuple):
    stdout: bytes = b""
    stderr: bytes = b""
    exit_code: int | None = None


# A running program: given more input, it blocks until it has its output. May raise `Disconnect`.
Program = Callable[[bytes], Output]


class ShellHost(Protocol):
    def may_open_shell(self, account: Account) -> bool: ...

    def start_program(self, command_line: str, account: Account) -> Program: ...


class _Fault(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.code = code
        self.message = message


class _Process:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._streams = {"stdout": b"", "stderr": b""}
        self._exit_code: int | None = None
        self._working: asyncio.Task[Output | None] | None = None

    async def send(self, data: bytes) -> None:
        await self._collect()
        self._working = asyncio.create_task(asyncio.to_thread(self._feed, data))

    async def receive(self, command_id: str, seconds: float) -> str:
        if not any(self._streams.values()):
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._collect()
                    if not any(self._streams.values()) and self._exit_code is None:
                        await asyncio.Event().wait()
        body = ""
        for name, waiting in self._streams.items():
            if chunk := base64.b64encode(waiting[:OUTPUT_BYTES_PER_RECEIVE]).decode():
                body += f'<rsp:Stream Name="{name}" CommandId="{command_id}">{chunk}</rsp:Stream>'
                self._streams[name] = waiting[OUTPUT_BYTES_PER_RECEIVE:]
                break
        done = self._exit_code is not None and not any(self._streams.values())
        if not body and not done:
            raise _Fault(TIMED_OUT, "The operation did not complete within the time in OperationTimeout.")
        state = f"{_SHELL}/CommandState/{'Done' if done else 'Running'}"
        code = f"<rsp:ExitCode>{self._exit_code}</rsp:ExitCode>" if done else ""
        return f'{body}<rsp:CommandState CommandId="{command_id}" State="{state}">{code}</rsp:CommandState>'

    def _feed(self, data: bytes) -> Output | None:
        try:
            return self._program(data)
        except Disconnect:
            return None

    async def _collect(self) -> None:
        if self._working:
            output = await asyncio.shield(self._working)
            self._working = None
            if output is None:
                raise Disconnect
            self._streams["stdout"] += output.stdout
            self._streams["stderr"] += output.stderr
            self._exit_code = output.exit_code


class ShellService:
    def __init__(self, host: ShellHost) -> None:
        self._host = host
        # By shell ID, then command ID. A shell outlives the connection that made it.
        self.shells: dict[str, dict[str, _Process]] = {}
        self.actions: list[str] = []

    async def answer(self, message: bytes, account: Account) -> tuple[int, bytes]:
        """The HTTP status and the reply. Raises `Disconnect`."""
        request = ElementTree.fromstring(message)
        action = request.findtext(".//{*}Action", "").rpartition("/")[2]
        self.actions.append(action)
        try:
            if len(message) > LARGEST_ENVELOPE_BYTES:
                raise _Fault(NOT_SUPPORTED, "The request is larger than MaxEnvelopeSizekb.")
            status, body = 200, await self._act(action, request, account)
        except _Fault as fault:
            detail = (
                f'<f:WSManFault Code="{fault.code}"><f:Message>{fault.message}</f:Message></f:WSManFault>'
            )
            status, body = 500, f"<s:Fault><s:Detail>{detail}</s:Detail></s:Fault>"
        message_id = escape(request.findtext(".//{*}MessageID", ""))
        header = f"<s:Header><a:RelatesTo>{message_id}</a:RelatesTo></s:Header>"
        return status, f"<s:Envelope {_NAMESPACES}>{header}<s:Body>{body}</s:Body></s:Envelope>".encode()

    async def _act(self, action: str, request: ElementTree.Element, account: Account) -> str:
        if action == "Create":
            return self._create(account)
        shell_id = request.findtext(".//{*}Selector[@Name='ShellId']", "")
        if shell_id not in self.shells:
            raise _Fault(SHELL_NOT_FOUND, "The request failed because the shell was not found on the server.")
        if action == "Delete":
            del self.shells[shell_id]
            return ""
        if action == "Command":
            return self._start(self.shells[shell_id], request, account)
        addressed = request.find(".//*[@CommandId]")
        if addressed is None or (command_id := addressed.attrib["CommandId"]) not in self.shells[shell_id]:
            raise _Fault(NOT_SUPPORTED, "The request names no running command.")
        process = self.shells[shell_id][command_id]
        if action == "Send":
            await process.send(base64.b64decode(addressed.text or ""))
            return "<rsp:SendResponse/>"
        if action == "Receive":
            seconds = float(request.findtext(".//{*}OperationTimeout", "PT60S")[2:-1])
            return f"<rsp:ReceiveResponse>{await process.receive(command_id, seconds)}</rsp:ReceiveResponse>"
        raise _Fault(NOT_SUPPORTED, "The action is not supported by the service.")

    def _create(self, account: Account) -> str:
        if not self._host.may_open_shell(account):
            raise _Fault(ACCESS_DENIED, "Access is denied.")
        shell_id = str(uuid.uuid4()).upper()
        self.shells[shell_id] = {}
        return (
            "<x:ResourceCreated><a:ReferenceParameters><w:SelectorSet>"
            f'<w:Selector Name="ShellId">{shell_id}</w:Selector>'
            "</w:SelectorSet></a:ReferenceParameters></x:ResourceCreated>"
        )

    def _start(self, shell: dict[str, _Process], request: ElementTree.Element, account: Account) -> str:
        command_line = " ".join(part.text or "" for part in request.iterfind(".//{*}CommandLine/*"))
        if len(command_line) > LONGEST_COMMAND_LINE:
            raise _Fault(NOT_SUPPORTED, "The command line is too long.")
        command_id = str(uuid.uuid4()).upper()
        shell[command_id] = _Process(self._host.start_program(command_line, account))
        return f"<rsp:CommandResponse><rsp:CommandId>{command_id}</rsp:CommandId></rsp:CommandResponse>"
