import re
from collections.abc import Mapping

from drivers.access import Access, Channel
from drivers.base import Driver, Prerequisite
from drivers.controllers import NO_ENDPOINT, Controllers
from drivers.errors import Rejected
from drivers.platforms.fseries import planning, reading
from drivers.transports.ssh_cli import CliChannel, Dialect
from lossless.counters import Counters
from lossless.goals import Goal
from lossless.profile import Profile
from lossless.state import State
from lossless.steps import DevicePlan, Evidence
from lossless.storage import RDMA_PROTOCOLS
from lossless.wanted import Wanted, wanted_for

# Quantum shows the commands typed at a shell, but not its prompt, and not whether a script may run them.
_SHELL = Dialect(prompt=re.compile(r"[^|+]{0,200}[$#>] ?"))
# Nor does it show an error. These are the words of shells and of argument parsers.
_COMPLAINT = re.compile(r"\b(?:usage|error|invalid|failed|denied|not found|unknown)\b", re.IGNORECASE)
_NVME = ("nvme_rdma", "nvme_tcp")


class FSeriesDriver(Driver):
    platform = reading.PLATFORM
    label = "Quantum F-Series"
    role = "target"
    controllers = len(reading.CONTROLLERS)
    remembers_sent = True
    evidence = {
        "ports": Evidence.UNCONFIRMED,
        **dict.fromkeys(("address", "pause"), Evidence.DOCUMENTATION),
        **dict.fromkeys(("vlan", "pfc"), Evidence.UNCONFIRMED),
    }
    prerequisites = (
        Prerequisite("qbsp", "QBSP release on the array", least="2.3.1", protocols=_NVME),
        Prerequisite("stornext", "StorNext release", least="7.2", protocols=_NVME),
        Prerequisite("xcellis", "The array is paired with an Xcellis or SNA 14G", protocols=_NVME),
        Prerequisite("100gbe", "The storage ports are on a 100 GbE card", protocols=_NVME),
        Prerequisite("connectx", "The cards are ConnectX-5 or ConnectX-6", protocols=RDMA_PROTOCOLS),
        Prerequisite(
            "pfc_arguments",
            "I have checked, in the array's own help or with Quantum, that the last three arguments of "
            "conf_iface rdma_pfc are the VLAN, 0 and the lossless priority",
            flow_control="pfc",
        ),
    )

    def connect(self, access: Access) -> Channel:
        return Controllers({access.controller: CliChannel(access, _SHELL)})

    def recognises(self, channel: Channel) -> bool:
        return reading.rows(channel.run(reading.PORTS).text, "active") is not None

    def read(self, channel: Channel) -> State:
        return reading.read(channel)

    def poll(self, channel: Channel, state: State) -> Counters:
        return Counters(ports={})

    def declines(self, profile: Profile) -> str:
        return planning.why_not(wanted_for(profile, (), switch=False))

    def recall(self, state: State, sent: Mapping[str, str]) -> State:
        return super().recall(state, planning.still_credible(state, sent))

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return planning.plan(state, wanted)

    def plan_storage(self, state: State, goal: Goal) -> DevicePlan:
        return planning.plan_attachments(state, goal)

    def send(self, channel: Channel, line: str) -> str:
        reply = channel.run(line, patience=4)
        if reply.status == NO_ENDPOINT:
            raise Rejected(line, "that controller has no address in Dropless.")
        if _COMPLAINT.search(reply.text):
            raise Rejected(line, reply.text)
        return reply.text
