"""Writes the support table and the lists of commands from the drivers: `python -m tests.platform_docs`."""

import re
from itertools import groupby, product
from pathlib import Path
from typing import get_args

from drivers.base import Capability, Driver
from drivers.recording import Recorder
from drivers.registry import DRIVERS
from lab.clock import ManualClock
from lab.lab import Lab
from lab.wire import Lossless, StoragePort
from lossless.intent import Intent, Member, Network, Subnet
from lossless.presets import PRESETS
from lossless.steps import Evidence
from lossless.wanted import wanted_by_device
from tests.drivers.reach import access_to

DOCS = Path(__file__).parent.parent / "docs"
ROOMY = PRESETS["nvme_rdma"].replace(headroom_kilobytes=300)
CAPABILITIES = get_args(Capability)
FIRST_WRITE = CAPABILITIES.index("mtu")
HEADINGS = {
    "read_qos": "QoS",
    **{name: name.upper() for name in ("lldp", "mtu", "vlan", "pfc", "ets", "ecn", "dcbx")},
}
MARKS = {
    Evidence.CAPTURE: "capture",
    Evidence.DOCUMENTATION: "docs",
    Evidence.UNCONFIRMED: "unconfirmed",
    None: "-",
}
PROTOCOLS = {"ssh": "SSH", "winrm_https": "WinRM", "winrm_http": "WinRM", "snmp": "SNMP"}
# Unlike any preset, so that plans also alter and remove what is there.
EARLIER_DESIGN = Lossless(
    priority=4, share_percent=30, marking="dscp", dscp=34, ecn=(300, 3000, 10), watchdog=True
)

_SHELL_PREAMBLE = re.compile(r"^export LC_ALL.*?^run\(\).*?\n", re.DOTALL | re.MULTILINE)
_HASHES = re.compile(r"(?:(?<=dropless[-_])|(?<=storage_))[0-9a-f]{6,}", re.IGNORECASE)
_LISTS = re.compile(r"\b[a-z]+(?:,[a-z]+){7}\b")
_NUMBERS = re.compile(r"(?<![A-Za-z0-9])(?:0x[0-9a-f]+|[0-9]+)(?:[,-][0-9]+)*(?![A-Za-z0-9])")


def support_tables():
    def reach(driver):
        protocols = ", ".join(dict.fromkeys(PROTOCOLS[each] for each in driver.protocols))
        return [f"`{driver.platform}`", protocols, "-" if type(driver).inspect is Driver.inspect else "yes"]

    drivers = DRIVERS.values()
    reads = _table(drivers, CAPABILITIES[:FIRST_WRITE], ["Name", "Reached by", "Uploads"], reach)
    writes = _table(
        [each for each in drivers if each.can_write], CAPABILITIES[FIRST_WRITE:], [], lambda _: []
    )
    return f"### Reads\n\n{reads}\n\n### Changes\n\n{writes}"


def _table(drivers, capabilities, headings, cells):
    capabilities = [name for name in capabilities if any(name in driver.evidence for driver in drivers)]
    head = ["Platform", *headings, *(HEADINGS.get(name, name.capitalize()) for name in capabilities)]
    rows = [
        [_link(driver), *cells(driver), *(MARKS[driver.evidence.get(name)] for name in capabilities)]
        for driver in drivers
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def _link(driver):
    page = f"platforms/{driver.platform}.md"
    return f"[{driver.label}]({page})" if (DOCS / page).exists() else driver.label


def commands_of(platform):
    """What the driver sends to its lab device, and the lines that it plans for it."""
    driver = DRIVERS[platform]
    with Lab(clock=ManualClock()) as lab:
        device, peer = lab.add(platform, "subject"), lab.add("nxos", "peer")
        for near, far in zip(device.data_ports[:2], peer.data_ports, strict=False):
            lab.cable(device, near, peer, far)
        channel = Recorder(driver.connect(access_to(device)))

        def sent():
            commands = [exchange.command for exchange in channel.exchanges]
            channel.exchanges.clear()
            return commands

        parts = {"After logging in": [driver.dialect.enable, *driver.dialect.setup] if driver.dialect else []}
        driver.recognises(channel)
        parts["To recognise it"] = sent()
        states = [driver.read(channel)]
        device.set_up_storage(
            device.data_ports[0], StoragePort(vlan=20, address="192.0.2.9/24", lossless=EARLIER_DESIGN)
        )
        states.append(driver.read(channel))
        parts["To read it"] = sent()
        driver.poll(channel, states[-1])
        parts["To poll it"] = sent()
        channel.close()
    names = {name for state in states for port in state.ports for name in (port.name, *port.aliases)}
    ports = re.compile(
        rf"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})(?![A-Za-z0-9])"
    )
    parts = {
        title: [ports.sub("PORT", each) for each in commands if each] for title, commands in parts.items()
    }
    lines = {line for state in states for line in _planned(driver, state, device.data_ports[0])}
    parts["To change it"] = sorted({_form(ports.sub("PORT", line)) for line in lines})
    blocks = (
        f"{title}:\n\n```text\n{_listed(commands)}\n```" for title, commands in parts.items() if commands
    )
    return "\n\n".join([f"## {driver.label}", *blocks])


def _planned(driver, state, port):
    # A platform that cannot be read is set up whole, address and all.
    address = None if "read_qos" in driver.evidence else "198.51.100.9/24"
    for profile, tagged in product((*PRESETS.values(), ROOMY), (True, False)):
        if tagged or profile.marking != "pcp":
            network = Network(
                name="storage",
                profile=profile.name,
                subnets=(Subnet(vlan=711, tagged=tagged),),
                members=(Member(device="subject", port=port, address=address),),
            )
            wanted = wanted_by_device(Intent(profiles=(profile,), networks=(network,)), {"subject": state})
            for step in driver.plan(state, wanted["subject"]).steps:
                if not step.by_hand:
                    yield from (
                        *step.abort,
                        *(line.text for way in (step, step.inverse()) for line in way.script()),
                    )


def _form(line):
    first, *rest = line.split("\n")
    shortened = f"{first[:40]} ... {rest[-1]}" if rest else first
    return _NUMBERS.sub("N", _LISTS.sub("LIST", _HASHES.sub("HASH", shortened)))


def _listed(commands):
    between = "\n\n" if any("\n" in each for each in commands) else "\n"
    text = _SHELL_PREAMBLE.sub("", between.join(dict.fromkeys(commands))).strip()
    return "\n".join(line.rstrip() for line, _ in groupby(text.split("\n")))


def generated_part(page):
    """The text before a page's generated part, that part, and the text after it."""
    return re.fullmatch(
        r"(.*<!-- generated -->\n\n)(.*?)(\n\n<!-- end -->.*)", (DOCS / page).read_text(), re.DOTALL
    ).groups()


def regenerate():
    for page, text in (
        ("platforms.md", support_tables()),
        ("commands.md", "\n\n".join(map(commands_of, DRIVERS))),
    ):
        before, _, after = generated_part(page)
        (DOCS / page).write_text(before + text + after)


if __name__ == "__main__":
    regenerate()
