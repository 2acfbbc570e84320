"""Joins a second control enclosure to a system, and makes the two of them HyperSwap sites."""

from typing import Annotated

from pydantic import StringConstraints, ValidationError

from drivers.drafting import Refusal
from drivers.platforms.flashsystem import facts
from drivers.platforms.flashsystem.draft import ArrayDraft, id_of, words
from drivers.platforms.flashsystem.model import OLDEST_RELEASE, Array
from lossless.intent import Cluster
from lossless.steps import Evidence
from lossless.values import Value

KIND = "hyperswap"
_LAST_RELEASE = (8, 7, 0)
_SLOTS = (1, 2)


class Options(Value):
    """What a cluster of this kind holds. Its system is site 1, and the enclosure with this serial site 2."""

    serial: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9]{1,20}$")]
    # As the array names them. The rest are at site 1.
    second_site_hosts: tuple[str, ...] = ()


def options_of(cluster: Cluster | None) -> Options | None:
    """None for a cluster of another kind."""
    try:
        return Options.model_validate(cluster.options) if cluster and cluster.kind == KIND else None
    except ValidationError as error:
        raise Refusal(f"Its HyperSwap options are wrong: {error.errors()[0]['loc'][0]}.") from None


def why_unsupported(array: Array) -> str:
    """Empty if HyperSwap over iSER can be built on this release."""
    if array.release < OLDEST_RELEASE:
        return f"Dropless builds HyperSwap on release 8.3 to 8.7.0, and this is {array.version}."
    if array.release[:3] > _LAST_RELEASE:
        return f"HyperSwap ends with release 8.7.0, and this is {array.version}. Use policy-based high availability."
    return ""


def plan_hyperswap(draft: ArrayDraft, options: Options) -> None:
    details = draft.storage.details
    if details.get(facts.TOPOLOGY) == KIND and facts.enclosure(options.serial) in details:
        if details.get(facts.IP_QUORUM) != "online":
            _plan_quorum(draft)
        return
    if reason := why_unsupported(draft.array) or _why_not(draft, options):
        raise Refusal(reason)
    if facts.enclosure(options.serial) not in details:
        _plan_join(draft, options.serial)
    online = {facts.canister(options.serial, slot): "online" for slot in _SLOTS}
    if not online.items() <= details.items():
        instructions = "Joining can take half an hour or more. Go on when `lsnodecanister` shows four online."
        draft.wait_for("Wait for the new canisters to come online", instructions, online)
    _plan_sites(draft, options)
    with draft.step("Change the topology to HyperSwap"):
        draft.edit("svctask chsystem -topology hyperswap", "svctask chsystem -topology standard")
        draft.note({facts.TOPOLOGY: KIND})
    _plan_quorum(draft)


def _why_not(draft: ArrayDraft, options: Options) -> str:
    array, topology = draft.array, draft.storage.details.get(facts.TOPOLOGY)
    serials = {each.serial for each in array.canisters.values()} - {options.serial}
    if topology != "standard":
        return f"Its topology is {topology or 'unknown'}, and HyperSwap is built from the standard one."
    if len(serials) != 1:
        return "Dropless builds HyperSwap from a system of one control enclosure, and a second enclosure."
    if not array.superuser:
        return (
            "Only superuser may see the links between canisters. Give the device that account's credential."
        )
    if draft.storage.hosts is None:
        return "Its hosts could not be read, and each needs a site. Discover it again."
    return ""


def _plan_join(draft: ArrayDraft, serial: str) -> None:
    if draft.storage.details.get(facts.SEVERAL_GROUPS) == "not allowed":
        draft.wait_for(
            "Allow a second I/O group",
            "Enable the multiple_io_groups feature with `chcompatibilitymode`. It rules out storage partitions.",
            {facts.SEVERAL_GROUPS: "allowed"},
        )
    draft.wait_for(
        "Check the links between the enclosures",
        f"Every node address must reach both canisters of {serial}, and the system must list it as a candidate. "
        "The HyperSwap page shows each link. The step after this one can never be taken back.",
        {facts.MATRIX: facts.COMPLETE, facts.candidate(serial): "seen"},
    )
    group = min({0, 1} - {each.group for each in draft.array.canisters.values()})
    note = "To remove an enclosure later, all of its volumes and data must be moved off it first."
    with draft.step(f"Add the enclosure {serial}", instructions=note, confirmation=f"add enclosure {serial}"):
        draft.edit(f"svctask addcontrolenclosure -iogrp {group} -sernum {serial}", None)
        draft.note({facts.enclosure(serial): f"I/O group {group}"})


def _plan_sites(draft: ArrayDraft, options: Options) -> None:
    def place(command: str, subject: str, label: str, site: str, evidence: Evidence) -> None:
        old = draft.storage.details.get(label)
        if old != site:
            undo = f"-site {old}" if old else "-nosite"
            draft.edit(f"{command} -site {site} {subject}", f"{command} {undo} {subject}", evidence=evidence)
            draft.note({label: site})

    first = next(each.serial for each in draft.array.canisters.values() if each.serial != options.serial)
    with draft.step("Give each canister its site"):
        for serial, site in ((first, "1"), (options.serial, "2")):
            for slot in _SLOTS:
                # The array names and numbers a canister only as it joins.
                node, label = id_of("lsnodecanister", slot, serial), facts.canister_site(serial, slot)
                place("svctask chnodecanister", node, label, site, Evidence.DOCUMENTATION)
    with draft.step("Give each host its site"):
        for host in draft.storage.hosts or ():
            label = facts.host_site(host.name)
            site = "2" if host.name in options.second_site_hosts else draft.storage.details.get(label, "1")
            place("svctask chhost", words(host.name), label, site, Evidence.UNCONFIRMED)


def _plan_quorum(draft: ArrayDraft) -> None:
    with draft.step("Build the IP quorum application"):
        if facts.QUORUM_APPLICATION not in draft.storage.details:
            draft.edit("svctask mkquorumapp", None)
            draft.note({facts.QUORUM_APPLICATION: "built"})
    draft.wait_for(
        "Run the IP quorum application",
        "Copy /dumps/ip_quorum.jar from the system to a server at a third site, and run `java -jar ip_quorum.jar` "
        "there. It must reach port 1260 of every canister's service address within 80 ms. If the file is from "
        "before the second enclosure joined, run `mkquorumapp` first.",
        {facts.IP_QUORUM: "online"},
    )
