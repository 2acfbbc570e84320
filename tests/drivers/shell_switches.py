"""Helpers for the tests of SONiC and Cumulus Linux."""

import re

from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.wanted import wanted_for


def want(preset, *, vlan=711, tagged=True, **changes):
    return wanted_for(PRESETS[preset], [Subnet(vlan=vlan, tagged=tagged)], switch=True).replace(**changes)


def planned(connection, wanted):
    return connection.driver.plan(connection.read(), wanted)


def lines(plan):
    return [line.text for step in plan.steps for line in step.script()]


def answering(channel, command, text):
    """Answers as the channel does, but for one command's output."""
    section = re.compile(rf"(begin {re.escape(command)}\n).*?(\n@@dropless status)", re.DOTALL)

    def answer(script, **options):
        reply = channel.run(script, **options)
        return reply._replace(text=section.sub(lambda found: found[1] + text + found[2], reply.text))

    return answer
