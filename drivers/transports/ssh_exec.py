"""Runs shell scripts over one SSH connection, each in a session of its own."""

import paramiko

from drivers.access import Access, Reply
from drivers.errors import NoReply, PermissionDenied
from drivers.redaction import redact
from drivers.transports.ssh import CONNECTION_ERRORS, Receiver, closed_after, log_in

SHELL = "sh -s"
SUDO_ASKS = "dropless-sudo-asks"
SUDO_READY = "dropless-sudo-ready"
_ROOT_SHELL = f"sh -c 'echo {SUDO_READY}; exec {SHELL}'"
SUDO_WITHOUT_SECRET = f"sudo -n {_ROOT_SHELL}"
SUDO_WITH_SECRET = f"sudo -S -p {SUDO_ASKS} {_ROOT_SHELL}"


class ExecChannel:
    """Connects when made. Raises Unreachable, IdentityError or LoginRejected.

    A script arrives on the shell's standard input, so a command in it that reads its own needs
    `</dev/null`. The reply holds standard output and standard error together.
    """

    def __init__(
        self, access: Access, *, sudo: bool = False, transport: paramiko.Transport | None = None
    ) -> None:
        """A `transport` that is already logged in saves a login."""
        self._access = access
        self._sudo = sudo
        self._secret_refused = False
        self._transport = transport or log_in(access)
        self._transport.set_keepalive(30)

    def run(self, command: str, *, patience: float = 1, sudo: bool | None = None) -> Reply:
        """`sudo` overrides the channel's choice for this script. Raises PermissionDenied if it is refused."""
        as_root = (self._sudo if sudo is None else sudo) and self._access.username != "root"
        seconds = self._access.reply_seconds * patience
        subject = repr(redact(command.strip().partition("\n")[0])[:80])
        try:
            with closed_after(seconds, self._transport), self._transport.open_session() as session:
                return self._run_in(session, Receiver(session, seconds, subject), command, as_root=as_root)
        except NoReply:
            self.close()
            raise
        except CONNECTION_ERRORS:
            self.close()
            raise NoReply(f"The connection closed or stalled before the reply to {subject}.") from None

    def close(self) -> None:
        self._transport.close()

    def _run_in(self, session: paramiko.Channel, receiver: Receiver, script: str, *, as_root: bool) -> Reply:
        session.set_combine_stderr(True)
        if as_root:
            self._start_as_root(session, receiver)
        else:
            session.exec_command(SHELL)
        session.sendall(script.encode() + b"\n")
        session.shutdown_write()
        output = b"".join(iter(receiver.receive, b""))
        # paramiko gives -1 when the session ended with no status: a lost connection or a signal.
        status = session.recv_exit_status()
        if status < 0:
            raise receiver.cut_off()
        return Reply(output.decode(errors="replace"), status)

    def _start_as_root(self, session: paramiko.Channel, receiver: Receiver) -> None:
        """The secret is sent only when sudo asks, and once, so it can reach no shell and lock no account."""
        secret = self._access.second_secret
        refused = PermissionDenied(f"sudo on {self._access.host} refused the stored secret.")
        if self._secret_refused:
            raise refused
        session.exec_command(SUDO_WITH_SECRET if secret else SUDO_WITHOUT_SECRET)
        said, answered = "", False
        while f"{SUDO_READY}\n" not in said:
            chunk = receiver.receive()
            if not chunk:
                if session.recv_exit_status() < 0:
                    raise receiver.cut_off()
                self._secret_refused = answered
                raise PermissionDenied(
                    f"The account may not use sudo on {self._access.host}: {redact(said.strip())}"
                )
            said = said[-500:] + chunk.decode(errors="replace")
            if SUDO_ASKS in said:
                if answered or "\n" in secret:
                    self._secret_refused = True
                    raise refused
                session.sendall(secret.encode() + b"\n")
                said, answered = "", True
