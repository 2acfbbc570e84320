from collections.abc import Mapping

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.drafting import Refusal
from drivers.errors import Rejected
from drivers.platforms.esxi import lookups, plan_qos, polling, reading
from drivers.platforms.esxi.draft import Draft
from drivers.platforms.esxi.model import PLATFORM
from drivers.platforms.esxi.plan_links import plan_link
from drivers.platforms.esxi.plan_storage import StoragePlanner
from drivers.shell_switch.session import check_allowed
from drivers.transports.ssh_exec import ExecChannel
from lossless.counters import Counters
from lossless.goals import Goal
from lossless.state import State
from lossless.steps import DevicePlan, Evidence
from lossless.wanted import Wanted

# A rescan or a backup can take a minute.
_WRITE_PATIENCE = 4


class EsxiDriver(Driver):
    platform = PLATFORM
    label = "VMware ESXi"
    role = "host"
    evidence = {
        "identity": Evidence.UNCONFIRMED,
        "ports": Evidence.DOCUMENTATION,
        "read_qos": Evidence.UNCONFIRMED,
        "counters": Evidence.DOCUMENTATION,
        "mtu": Evidence.UNCONFIRMED,
        "vlan": Evidence.UNCONFIRMED,
        "pfc": Evidence.DOCUMENTATION,
        "pause": Evidence.DOCUMENTATION,
        "marking": Evidence.DOCUMENTATION,
        "ecn": Evidence.DOCUMENTATION,
        "save": Evidence.UNCONFIRMED,
        "address": Evidence.UNCONFIRMED,
        "attach": Evidence.UNCONFIRMED,
    }

    def connect(self, access: Access) -> Channel:
        return ExecChannel(access)

    def recognises(self, channel: Channel) -> bool:
        return any(line.startswith("VMkernel ") for line in channel.run("uname -sr").text.splitlines())

    def read(self, channel: Channel) -> State:
        return reading.read(channel)

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state)

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        return self.plan_goal(state, Goal(ports=dict(wanted)))

    def plan_storage(self, state: State, goal: Goal) -> DevicePlan:
        return self.plan_goal(state, goal.replace(ports={}))

    def plan_goal(self, state: State, goal: Goal) -> DevicePlan:
        """One draft serves both parts, since a binding names a VMkernel adapter that the first part makes."""
        if not goal.ports and not goal.attachments:
            return DevicePlan()
        try:
            draft = Draft(state)
            wanted = {port: goal.ports[port] for port in draft.staged if port in goal.ports}
            plan_qos.check_vsan(draft, wanted)
            for port, wish in wanted.items():
                plan_link(draft, port, wish)
                plan_qos.plan_pause(draft, port, wish)
            plan_qos.plan_modules(draft, wanted)
            plan_qos.explain_rest(draft, wanted)
            plan_qos.plan_reboot(draft, wanted)
            if goal.attachments:
                planner = StoragePlanner(draft)
                for attachment in goal.attachments:
                    planner.attach(attachment)
        except Refusal as refusal:
            return DevicePlan(refusals=(str(refusal),))
        return DevicePlan(steps=tuple(draft.steps), limits=tuple(draft.limits))

    def send(self, channel: Channel, line: str) -> str:
        replies = []
        for each in lookups.resolve(channel, line):
            text, status = channel.run(each, patience=_WRITE_PATIENCE)
            check_allowed(text, status, "change the host's settings")
            if status:
                raise Rejected(each, text or f"exit status {status}")
            replies.append(text if each == line else f"(as {each})\n{text}")
        return "".join(replies)
