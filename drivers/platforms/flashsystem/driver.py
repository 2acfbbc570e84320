import re
from collections.abc import Mapping

from drivers.access import Access, Channel
from drivers.base import Driver
from drivers.drafting import Refusal
from drivers.platforms.flashsystem import cli, hyperswap, polling, reading
from drivers.platforms.flashsystem.draft import ArrayDraft
from drivers.platforms.flashsystem.model import PLATFORM
from drivers.platforms.flashsystem.plan_hosts import plan_hosts
from drivers.platforms.flashsystem.plan_ports import NO_DSCP, plan_ports
from drivers.transports.ssh_cli import CliChannel
from lossless.counters import Counters
from lossless.goals import Goal
from lossless.profile import Profile
from lossless.state import State
from lossless.steps import DevicePlan, Evidence
from lossless.wanted import Wanted

# An enclosure that is in no system refuses the question, but in words that are this platform's alone.
_SIGNATURE = re.compile(r"^(?:code_level:[0-9]|CMMVC[0-9]{4}E )", re.MULTILINE)


class FlashSystemDriver(Driver):
    platform = PLATFORM
    label = "IBM FlashSystem"
    role = "target"
    dialect = cli.DIALECT
    evidence = {
        "identity": Evidence.CAPTURE,
        "ports": Evidence.CAPTURE,
        "read_qos": Evidence.DOCUMENTATION,
        "counters": Evidence.UNCONFIRMED,
        "mtu": Evidence.DOCUMENTATION,
        "vlan": Evidence.DOCUMENTATION,
        "marking": Evidence.DOCUMENTATION,
        "address": Evidence.DOCUMENTATION,
        "attach": Evidence.DOCUMENTATION,
        "cluster": Evidence.DOCUMENTATION,
    }

    def connect(self, access: Access) -> Channel:
        return CliChannel(access, cli.DIALECT)

    def recognises(self, channel: Channel) -> bool:
        return bool(_SIGNATURE.search(channel.run(reading.SYSTEM).text))

    def read(self, channel: Channel) -> State:
        return reading.read(channel)

    def poll(self, channel: Channel, state: State) -> Counters:
        return polling.poll(channel, state)

    def declines(self, profile: Profile) -> str:
        return NO_DSCP if profile.marking == "dscp" else ""

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        try:
            draft = ArrayDraft(state)
            limits = plan_ports(draft, wanted)
        except Refusal as refusal:
            return DevicePlan(refusals=(str(refusal),))
        return DevicePlan(steps=tuple(draft.steps), limits=tuple(limits))

    def plan_storage(self, state: State, goal: Goal) -> DevicePlan:
        try:
            draft, options = ArrayDraft(state), hyperswap.options_of(goal.cluster)
            plan_hosts(draft, goal.attachments, options.second_site_hosts if options else ())
            # The second enclosure's only part in it is its node addresses.
            if options and not draft.array.service_only:
                hyperswap.plan_hyperswap(draft, options)
        except Refusal as refusal:
            return DevicePlan(refusals=(str(refusal),))
        return DevicePlan(steps=tuple(draft.steps))

    def send(self, channel: Channel, line: str) -> str:
        return cli.send(channel, line)
