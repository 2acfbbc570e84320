"""The command line: the login that it asks for itself, and the tables. It takes no configuration lines."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from lab.cli import CliSession
from lab.faults import Rejected
from lab.grammar import Commands, Problem
from lab.platforms.cisco_smb.switch import Switch
from lab.session import Account

UNRECOGNIZED = "% Unrecognized command"
_BAD_PARAMETER = "% Wrong number of parameters or invalid range, size or characters entered"
_EXPIRED = (
    "Your password has exceeded the maximum lifetime. Please change the password for better protection of "
    "your network.\nDo you want to change the password (Y/N)[Y] ?"
)
commands = Commands()


class SmallBusinessSession(CliSession[Switch]):
    commands = commands
    more = "\x1b[0mMore: <space>,  Quit: q or CTRL+Z, One line: <return> "

    def __init__(self, device: Switch, account: Account) -> None:
        super().__init__(device, account)
        if device.asks_login_in_terminal():
            self.greeting = "\n\n"
            self._ask_user()
        else:
            self._welcome()

    def mode_prompt(self) -> str:
        return f"\r{self.device.lldp_name()}{'(config)' * bool(self.modes[1:])}{'>' if self.account.read_only else '#'}"

    def syntax_error(self, problem: Problem, line: str, column: int) -> str:
        return _BAD_PARAMETER if problem == "out of range" else UNRECOGNIZED

    def permission_error(self) -> str:
        return UNRECOGNIZED

    def _ask_user(self) -> None:
        self.ask("User Name:", self._ask_password, kind="session")

    def _ask_password(self, username: str) -> None:
        self.ask("Password:", lambda password: self._log_in(username, password), kind="session", secret=True)

    def _log_in(self, username: str, password: str) -> str | None:
        if account := self.device.log_in(username, password):
            self.account = account
            self._welcome()
            return None
        self._ask_user()
        return "authentication failed"

    def _welcome(self) -> None:
        if self.device.password_expired:
            self.one_key = True
            self.ask(_EXPIRED, self._offer_answered, kind="session")

    def _offer_answered(self, key: str) -> None:
        self.one_key = False
        if key.upper() != "N":
            self.ask("Enter old password  : ", lambda _: None, secret=True)


Cli = SmallBusinessSession


@commands.session("exec", "terminal datadump")
def _datadump(cli: Cli) -> None:
    cli.page_lines = 0


@commands.session("exec", "enable")
def _enable(cli: Cli) -> None:
    def check(secret: str) -> str | None:
        if secret != cli.device.password:
            return "authentication failed"
        cli.account = cli.account._replace(read_only=False)
        return None

    if cli.account.read_only:
        cli.ask("Password:", check, kind="session", secret=True)


@commands.session("exec config", "exit")
def _exit(cli: Cli) -> None:
    cli.leave()


@commands.write("exec", "configure [terminal]", navigates=True)
def _configure(cli: Cli, _: bool) -> None:
    cli.enter("config")


@commands.read("exec", "show {running-config|startup-config}")
def _config(cli: Cli, which: str) -> str:
    if cli.account.read_only:
        raise Rejected(UNRECOGNIZED)
    return str(cli.device.running() if which == "running-config" else cli.device.saved())


@commands.read("exec", "show version")
def _version(cli: Cli) -> str:
    headings = ("Unit", "SW version", "Boot version", "HW version")
    return _table((19,) * 4, headings, [("1", "1.4.11.5", "1.3.5.06", "V02")])


@commands.read("exec", "show inventory")
def _inventory(cli: Cli) -> str:
    serial = cli.device.mac().replace(":", "").upper()[2:]
    return f'\nNAME: "1"   DESCR: "{cli.device.system_description}"\nPID: SG500X-48-K9   VID: V02   SN: {serial}\n'


@commands.read("exec", "show system")
def _system(cli: Cli) -> str:
    minutes, seconds = divmod(int(cli.device.uptime_seconds()), 60)
    uptime = f"{minutes // 1440:02},{minutes // 60 % 24:02}:{minutes % 60:02}:{seconds:02}"
    return _table((4, 22), ("Unit", "Type"), [("1", "SG500X-48")]) + _table(
        (4, 15), ("Unit", "Up time"), [("1", uptime)]
    )


@commands.read("exec", "show ports jumbo-frame")
def _jumbo(cli: Cli) -> str:
    now, later = (
        "enabled" if on else "disabled"
        for on in (cli.device.jumbo, cli.device.config.child("port jumbo-frame"))
    )
    return f"\n Jumbo frames are {now}\n Jumbo frames will be {later} after reset"


@commands.read("exec", "show interfaces status")
def _status(cli: Cli) -> str:
    lines = [
        "                                             Flow Link          Back   Mdix",
        "Port     Type         Duplex  Speed Neg      ctrl State       Pressure Mode",
        "-------- ------------ ------  ----- -------- ---- ----------- -------- -------",
    ]
    for port in sorted(cli.device.data_ports, key=lambda port: port[:2]):
        view = cli.device.port_view(port)
        link = "  --      --     --     --  Down           --     --"
        if cli.device.link_up(port):
            pause = "On " if view.global_pause else "Off"
            link = f"Full    {view.speed_mbps:<5} Enabled  {pause}  Up          Disabled Off"
        lines.append(f"{port:<8} {'10G-Fiber' if port.startswith('te') else '1G-Copper':<12} {link}")
    lines += [
        "",
        "                                          Flow    Link",
        "Ch       Type    Duplex  Speed  Neg      control  State",
        "-------- ------- ------  -----  -------- -------  -----------",
        *(f"Po{number:<6}    --     --      --      --       --    Not Present" for number in range(1, 33)),
    ]
    return "\n".join(lines)


@commands.read("exec", "show lldp neighbors")
def _neighbours(cli: Cli) -> str:
    rows = []
    for port in cli.device.data_ports:
        if heard := cli.device.neighbour(port):
            port_id, capability = (heard.port, "B") if heard.role == "switch" else (heard.port_mac, "H")
            rows.append((port, heard.chassis_mac, port_id, heard.system_name, capability, "118"))
    headings = ("Port", "Device ID", "Port ID", "System Name", "Capabilities", "TTL")
    legend = "\nSystem capability legend:\nB - Bridge; R - Router; W - Wlan Access Point; T - telephone;\n"
    return legend + _table((9, 17, 13, 17, 12, 5), headings, rows)


@commands.read("exec", "show interfaces counters <word>")
def _counters(cli: Cli, port: str) -> str:
    if port not in cli.device.data_ports:
        raise Rejected(_BAD_PARAMETER)
    counted, text = cli.device.counters(port), ""
    for way, packets, octets in (
        ("In", counted("rx_packets"), counted("rx_bytes")),
        ("Out", counted("tx_packets"), counted("tx_bytes")),
    ):
        row = (port, str(packets), "0", "0", str(octets))
        headings = ("Port", *(way + each for each in ("UcastPkts", "McastPkts", "BcastPkts", "Octets")))
        text += _table([max(12, len(cell)) for cell in row], headings, [row])
    errors = {
        "Alignment Errors": 0,
        "FCS Errors": counted("crc_errors"),
        "Oversize Packets": counted("oversize"),
        "Internal MAC Rx Errors": 0,
        "Symbol Errors": 0,
        "Received Pause Frames": counted("rx_global_pause"),
        "Transmitted Pause Frames": counted("tx_global_pause"),
    }
    return "\n".join([text, *(f"{name}: {total % 2**32}" for name, total in errors.items())])


def _table(widths: Sequence[int], headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = (
        line for row in (headings, ["-" * width for width in widths], *rows) for line in _wrapped(widths, row)
    )
    return "\n".join(["", *lines, ""])


def _wrapped(widths: Sequence[int], row: Sequence[str]) -> Iterator[str]:
    """A value too long for its column goes on below, cut wherever the column ends."""
    pieces = [
        [cell[at : at + width].ljust(width) for at in range(0, len(cell), width)]
        if len(cell) > width
        else [cell]
        for cell, width in zip(row, widths, strict=True)
    ]
    for line in zip_longest(*pieces, fillvalue=""):
        yield " ".join(piece.center(width) for piece, width in zip(line, widths, strict=True))
