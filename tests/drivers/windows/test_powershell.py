"""The driver's scripts under a real PowerShell, reached through the real transport.

Stub cmdlets take their parameters, types and ranges from Microsoft's reference. Those that read return
the lab host's objects, and those that write return the arguments that PowerShell bound.
"""

import json
import random
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from drivers.access import Reply
from drivers.platforms.windows import DRIVER
from drivers.platforms.windows.cmdlets import exactly, literal
from drivers.platforms.windows.counters import poll_script
from drivers.platforms.windows.queries import READ_SCRIPT
from drivers.transports.winrm import BOOTSTRAP, WinRmChannel
from lab.faults import Rejected
from lab.lab import Lab
from lab.platforms.windows import powershell
from lab.platforms.windows.device import WindowsHost
from lab.platforms.windows.machine import Cluster, Policy
from lab.session import Account
from lab.winrm_shell import Output
from lossless.state import Address

pytestmark = pytest.mark.skipif(not shutil.which("pwsh"), reason="pwsh is not installed")

TYPES = re.compile(r"(String|S?Byte|U?Int\d\d|Boolean)(\[\])?")
AWKWARD_NAMES = [
    "NIC [1]",
    "*",
    "a?",
    "a`b",
    "Bob's",
    "\u2018\u2019\u201a\u201b",
    '"$env:x" $(1); #',
    "東京",
    "-Name",
]

ANSWER = """
function global:Invoke-Stub($Name, $Bound) {
  if ($Name -notlike 'Get-*') { return ConvertTo-Json -Compress -InputObject @($Name, [hashtable]$Bound) }
  $which = @('ClassName', 'InterfaceAlias', 'PolicyStore' | ForEach-Object { $Bound[$_] }) -join ''
  $which += [string]$Bound['IscsiSession'].SessionIdentifier + $Bound['IscsiConnection'].ConnectionIdentifier
  $answer = $global:Answers."$Name $which"
  if ($answer.id) {
    $failure = [Exception]::new($answer.message)
    throw [Management.Automation.ErrorRecord]::new($failure, $answer.id, $answer.category, $null)
  }
  if ($Name -eq 'Get-MPIOSetting') { $answer.rows | Format-List } else { $answer.rows }
}
"""


class RealPowerShell(WindowsHost):
    def start_program(self, command_line, account):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(["pwsh", *command_line.split()[1:]], **pipes)

        def feed(data):
            self.process.stdin.write(data)
            self.process.stdin.flush()
            output = b""
            while data.endswith(b"\n") and b"dropless:" not in output:
                if not (line := self.process.stdout.readline()):
                    return Output(output, exit_code=self.process.wait())
                output += line
            return Output(output)

        return feed


def stub(name, facts):
    sets = facts["syntax"]
    declared = []
    for parameter, about in facts["parameters"].items():
        attributes = [
            f"[Parameter(ParameterSetName='{number}', Mandatory=${parameter in each['required']})]"
            for number, each in enumerate(sets)
            if parameter in (*each["required"], *each["optional"])
        ]
        if "range" in about:
            attributes.append("[ValidateRange({}, {})]".format(*about["range"]))
        if "accepted" in about:
            attributes.append(f"[ValidateSet({', '.join(map(literal, about['accepted']))})]")
        kind = (
            about["type"]
            if TYPES.fullmatch(about["type"])
            else "switch"
            if about["type"].endswith("SwitchParameter")
            else "object"
        )
        if attributes:
            declared.append(f"{''.join(attributes)}[{kind}]${parameter}")
    # The reference does not mark the default set, nor which parameter picks one of Hyper-V's.
    return f"""function global:{name} {{
      [CmdletBinding(PositionalBinding=$false, DefaultParameterSetName='{default_set(sets)}')]
      param({", ".join(declared)})
      Invoke-Stub {name} $PSBoundParameters
    }}"""


def default_set(sets):
    return min(range(len(sets)), key=lambda number: len(sets[number]["required"]))


@pytest.fixture(scope="module")
def pwsh(access_to):
    """One PowerShell for the whole module, started by the transport's own command line."""
    with Lab() as lab:
        host = lab.add(RealPowerShell, "real")
        with closing(WinRmChannel(access_to(host, reply_seconds=120))) as channel, host.process:
            yield channel
    assert host.process.returncode == 0


@pytest.fixture(scope="module")
def stubbed(pwsh, reference):
    functions = "\n".join(stub(name, reference[name]) for name in powershell.CMDLETS)
    assert pwsh.run(ANSWER + functions) == Reply("", 0)
    return pwsh


def answers_of(host, script):
    """What the lab's cmdlets return for each call that a script can make."""
    calls = {query.split(" | ")[0] for query in powershell.queries(script)}
    calls |= {
        f"{cmdlet} -InterfaceAlias {literal(port)}"
        for cmdlet in ("Get-NetQosDcbxSetting", "Get-NetQosFlowControl", "Get-NetQosTrafficClass")
        for port in host.data_ports
    }
    answers = {}
    for name, arguments in map(powershell.bind, calls):
        try:
            answer = {"rows": host.invoke(name, arguments)}
        except Rejected as error:
            missing = "HRESULT 0x80041010" if name == "Get-CimInstance" else "CommandNotFoundException"
            ids = {powershell.Missing: missing, powershell.NotFound: "CmdletizationQuery_NotFound_Name"}
            category = "PermissionDenied" if error.status == 5 else "NotSpecified"
            answer = {"id": ids.get(type(error), "Failed"), "message": error.text, "category": category}
        which = "".join(arguments.get(each, "") for each in ("ClassName", "InterfaceAlias", "PolicyStore"))
        answers[f"{name} {which}"] = answer
    for session in answers.get("Get-IscsiSession ", {}).get("rows", ()):
        (connection,) = host.invoke("Get-IscsiConnection", {"IscsiSession": session})
        answers[f"Get-IscsiConnection {session['SessionIdentifier']}"] = {"rows": [connection]}
        answers[f"Get-IscsiSession {connection['ConnectionIdentifier']}"] = {"rows": [session]}
    return answers


def load_answers(stubbed, host, script):
    answers = literal(json.dumps(answers_of(host, script)))
    assert stubbed.run(f"$global:Answers = ConvertFrom-Json {answers}").status == 0


def assert_parity(stubbed, host, script):
    load_answers(stubbed, host, script)
    real, simulated = stubbed.run(script), host.run_script(script, Account(host.username))
    assert json.loads(real.text) == json.loads(simulated[1])


def test_the_bootstrap_carries_text_errors_and_long_scripts(pwsh):
    assert pwsh.run("Write-Progress x; Write-Warning y; Write-Host z; 'Zürich 東京'; 2") == Reply(
        "Zürich 東京\n2", 0
    )
    assert pwsh.run("$null") == Reply("", 0)
    assert pwsh.run("Write-Error 'échec'; 'carried on'") == Reply("échec", 1)
    assert pwsh.run("Write-Error no -Category PermissionDenied") == Reply("no", 5)
    assert pwsh.run("'unclosed").status == 1
    assert pwsh.run(f"'{'é' * 200_000}'.Length") == Reply("200000", 0)


def test_a_cmdlet_that_is_really_absent_is_reported_missing(pwsh):
    script = READ_SCRIPT[: READ_SCRIPT.index("ConvertTo-Json")] + "(Read-Section 'Name' { Get-Absent }).error"
    assert pwsh.run(script) == Reply("missing", 0)


def test_a_quoted_name_is_itself_and_matches_nothing_else(pwsh):
    names = ",".join(map(literal, [*AWKWARD_NAMES, "NIC 1", "ab"]))
    for name in AWKWARD_NAMES:
        assert pwsh.run(f"{names} -like {exactly(name)}") == Reply(name, 0)
        pattern = powershell.bind(f"Restart-NetAdapter -Name {exactly(name)}")[1]["Name"]
        assert powershell.select([*AWKWARD_NAMES, "NIC 1", "ab"], pattern, "") == [name]


@pytest.mark.parametrize("kind", ["converged", "bare"])
def test_reads_and_polls_give_the_labs_answers(stubbed, add_host, connect, kind):
    if kind == "converged":
        host = add_host(
            ready=True, ports=("NIC [1]", "Carte réseau"), vnics={"smb1": "NIC [1]", "smb2": None}
        )
        host.scramble(random.Random(3))
        host.cluster = Cluster({"h1": "Up"}, jobs={"Repair": "Running"})
        host.add_intent("storage").qos["BandwidthPercentage_SMB"] = 60
    else:
        host = add_host(ports=("p1",), card="connectx3_pro", dcb_installed=False)
        host.machine.nics["Management"].default_route = False
        host.broken = {"Get-StorageJob": Rejected("Zugriff verweigert", 5), "Get-Service": Rejected("Fehler")}
    assert_parity(stubbed, host, READ_SCRIPT)
    assert_parity(stubbed, host, poll_script(connect(host).read()))


@pytest.fixture
def planned_lines(add_host, connect, want):
    bare = add_host("bare", dcb_installed=False, ports=("Bob\u2019s", "NIC [1]"))
    teamed = add_host("teamed", vnics={"smb [1]": "p1", "smb2": "p2"})
    teamed.machine.nics["vEthernet (smb2)"].virtual.isolation_id = 20
    teamed.machine.active_policies["Trial*"] = Policy(5, net_direct_port=445)
    used = add_host("used", ready=True)
    used.machine.dcb.classes["SMB"].algorithm, used.machine.dcb.classes["SMB"].percent = "Strict", 0
    used.machine.dcb.classes["SMB"].priorities = frozenset({0, 3, 4})
    used.machine.nics["p1"].dcb.pfc = {1, 2}
    used.machine.network_direct, used.machine.multichannel = False, {"Client": False, "Server": False}
    loose = add_host("loose", vnics={"smb [1]": None})
    managed = add_host("managed", ready=True, cluster=Cluster({"managed": "Up"}))
    managed.add_intent("Bob's").properties["EncapOverhead"] = 160
    address = (Address(cidr="10.0.0.99/24", vlan=711),)
    intents = {
        loose: want("vEthernet (smb [1])", pinned_to="p2", addresses=address),
        managed: want("p1", preset="split_60_30_10", mtu=4200, tagged_vlans=(20,)),
        bare: want("Bob\u2019s", "NIC [1]"),
        teamed: want("vEthernet (smb [1])", "vEthernet (smb2)"),
        used: want("p1", addresses=address),
    }
    steps = [
        step for host, wanted in intents.items() for step in DRIVER.plan(connect(host).read(), wanted).steps
    ]
    return both_ways(steps)


@pytest.fixture
def logged_in(attached, connect):
    """A host with one lasting and one passing iSCSI login, and every line that makes or undoes them."""
    host, goal = attached()
    connection = connect(host)
    steps = DRIVER.plan_storage(connection.read(), goal).steps
    connection.apply(steps)
    host.machine.lasting_logins.pop()
    return host, both_ways(steps + DRIVER.plan_storage(connection.read(), goal).steps)


def both_ways(steps):
    return sorted({line.text for step in steps for each in (step, step.inverse()) for line in each.script()})


def test_logins_and_multipathing_give_the_labs_answers(stubbed, logged_in):
    assert_parity(stubbed, logged_in[0], READ_SCRIPT)


def as_the_lab_binds(line, host):
    """The one write that a line makes, which is not carried out."""

    def invoke(name, arguments):
        return host.invoke(name, arguments) if name.startswith("Get-") else [(name, arguments)]

    (call,) = powershell.pipeline(line, invoke)
    return call


def test_every_kind_of_write_binds_in_powershell_as_it_does_in_the_lab(
    stubbed, planned_lines, logged_in, reference
):
    host, storage_lines = logged_in
    load_answers(stubbed, host, READ_SCRIPT)
    calls = {line: as_the_lab_binds(line, host) for line in planned_lines + storage_lines}
    assert {name for name, _ in calls.values()} == {
        name for name in powershell.CMDLETS if not name.startswith(("Get-", "New-NetIntent"))
    }
    for line, call in calls.items():
        reply = stubbed.run(line)
        assert reply.status == 0, (line, reply.text)
        name, bound = json.loads(reply.text)
        plain = {
            key: value["IsPresent"] if isinstance(value, dict) else value for key, value in bound.items()
        }
        plain |= {key: json.loads(value)[1] for key, value in bound.items() if key.endswith("Overrides")}
        if name == "Install-WindowsFeature":
            plain["Name"] = [plain["Name"]]
        assert (name, plain) == call
        # PowerShell would take a prefix, and the reference marks parameters that older releases lack.
        assert [
            each
            for each in bound
            if f"-{each}" not in line or "versions" in reference[name]["parameters"][each]
        ] == []


@pytest.mark.parametrize(
    "line",
    [
        "Enable-NetQosFlowControl -Priority 3 -Force",
        "Enable-NetQosFlowControl -Priority 3 -InterfaceAlias p1 -InterfaceIndex 5",
        "New-NetQosPolicy -Name x -NetDirectPortMatchCondition 445 -PriorityValue8021Action 8",
        "New-NetQosPolicy -Name x -NetDirectPortMatchCondition 445 -PriorityValue8021Action 3 -DSCPAction 26",
        "New-NetQosPolicy -Name x -Cluster -SMB -PriorityValue8021Action 3",
        "New-NetQosTrafficClass -Name x -Priority 3 -Algorithm WRR",
        "New-NetQosTrafficClass -Name x -Priority 3",
        "Set-NetQosDcbxSetting -Willing false -Confirm:$false",
    ],
)
def test_both_refuse_a_bad_write(stubbed, add_host, line):
    assert (stubbed.run(line).status, add_host().run_script(line, Account("Administrator"))[0]) == (1, 1)


def test_the_labs_cmdlets_have_no_parameter_that_the_reference_lacks(reference):
    taken = [(name, each) for name, cmdlet in powershell.CMDLETS.items() for each in cmdlet.parameters]
    assert [
        (name, each) for name, each in taken if each not in (*reference[name]["parameters"], "ErrorAction")
    ] == []


NEWER_THAN_5_1 = """
$tokens = $errors = $null
$tree = [Management.Automation.Language.Parser]::ParseInput(SOURCE, [ref]$tokens, [ref]$errors)
$errors
$tokens.Kind -match '^(Question|AndAnd|OrOr|Clean)'
$tokens.Text -match '^\\$(Is(Windows|Linux|CoreCLR)|PSStyle)$|`[eu]'
$tree.FindAll({ $args[0].Background }, $true)
$known = @{
  'ConvertTo-Json' = 'InputObject', 'Depth', 'Compress'; 'Where-Object' = 'match'; 'ForEach-Object' = ''
  'Out-String' = 'Stream'; 'Select-String' = ''
}
foreach ($call in $tree.FindAll({ $args[0] -is [Management.Automation.Language.CommandAst] }, $true)) {
  $name = [string]$call.GetCommandName()
  if ($name -and $name -notmatch '^(Get-|Read-Section$)') {
    if (-not $known.Contains($name)) { $name }
    $call.CommandElements.ParameterName | Where-Object { $_ -and $_ -notin $known[$name] }
  }
}
"""


def test_no_script_uses_syntax_that_windows_powershell_lacks(pwsh, add_host, connect):
    def findings(source):
        quoted = "'" + source.replace("'", "''") + "'"
        return pwsh.run(NEWER_THAN_5_1.replace("SOURCE", quoted))

    for script in (BOOTSTRAP, READ_SCRIPT, poll_script(connect(add_host()).read())):
        assert findings(script) == Reply("", 0)
    for newer in (
        "$a ?? 1",
        "$a ? 1 : 2",
        "1 && 2",
        "${a}?.b",
        "ConvertTo-Json -AsArray",
        "1 | Join-String",
        '"`e"',
    ):
        assert findings(newer).text, newer
