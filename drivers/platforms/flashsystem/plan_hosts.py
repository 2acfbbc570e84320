"""Registers hosts and maps volumes that already exist. Nothing here creates, formats or deletes one."""

import re
from collections.abc import Collection, Sequence

from drivers.drafting import Refusal
from drivers.platforms.flashsystem import facts
from drivers.platforms.flashsystem.draft import ArrayDraft, words
from drivers.platforms.flashsystem.model import portsets_of
from lossless.goals import WantedAttachment
from lossless.storage import PROTOCOL_LABELS, KnownHost, is_nvme
from lossless.wording import some

# No argument of a command may be longer than 128 bytes, and a comma would start another name.
_INITIATOR = re.compile(r"(?:iqn|eui|naa|nqn)\.[A-Za-z0-9.:_-]{1,124}", re.IGNORECASE)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9 ._-]{0,62}")
_KEYWORDS = {"nvme_rdma": "rdmanvme", "nvme_tcp": "tcpnvme"}
_ISCSI_KEYWORD_FROM = (8, 5)


def plan_hosts(
    draft: ArrayDraft, attachments: Sequence[WantedAttachment], second_site: Collection[str]
) -> None:
    """`second_site` names the hosts that belong to site 2 of a HyperSwap system."""
    owners: dict[str, str] = {}
    for each in attachments:
        name, initiator = each.attachment.host, each.initiator or ""
        portsets = _reachable_in(draft, each)
        if not initiator:
            raise Refusal(f"The NQN or IQN of {name} was not read, so it cannot be registered.")
        if not _INITIATOR.fullmatch(initiator):
            raise Refusal(
                f"The array cannot take the initiator name of {name}: give it a plain one of up to 128 bytes."
            )
        if (owner := owners.setdefault(initiator.lower(), name)) != name:
            raise Refusal(f"{owner} and {name} have the same initiator name, {initiator}. Give each its own.")
        host = _known(draft, each, portsets) or _register(draft, each, portsets, second_site)
        _map(draft, each, host)


def _reachable_in(draft: ArrayDraft, wanted: WantedAttachment) -> set[str]:
    """The portsets that hold every address that the host is to log in to."""
    storage, attachment = draft.storage, wanted.attachment
    if reason := storage.unavailable.get(attachment.protocol):
        raise Refusal(reason)
    if storage.hosts is None or storage.volumes is None:
        raise Refusal("Its hosts and volumes could not be read. Discover it again.")
    if not wanted.logins:
        raise Refusal(f"{attachment.name} has no path: give both ends an address in its networks.")
    protocols = {portal.address: portal.protocols for portal in storage.portals or ()}
    addresses = [login.address for login in wanted.logins]
    if closed := [address for address in addresses if attachment.protocol not in protocols.get(address, ())]:
        raise Refusal(f"It cannot take {PROTOCOL_LABELS[attachment.protocol]} hosts at {some(closed)}.")
    if common := set.intersection(*(portsets_of(storage, address) for address in addresses)):
        return common
    raise Refusal(f"A host uses one portset, and no portset holds all of {some(addresses)}.")


def _known(draft: ArrayDraft, wanted: WantedAttachment, portsets: set[str]) -> KnownHost | None:
    protocol, initiator = wanted.attachment.protocol, (wanted.initiator or "").lower()
    for host in draft.storage.hosts or ():
        if initiator in map(str.lower, host.initiators):
            # iSER and iSCSI hosts are one kind to the array.
            if is_nvme(protocol) and host.protocol != protocol:
                raise Refusal(
                    f"{initiator} is registered as {host.name} with another protocol. Remove that first."
                )
            portset = draft.array.hosts[host.name].portset
            if portset not in portsets:
                raise Refusal(
                    f"The host {host.name} uses {portset}, but its addresses are in {some(portsets)}."
                )
            return host
    return None


def _name_for(draft: ArrayDraft, wanted: WantedAttachment) -> str:
    stem = re.sub(r"[^A-Za-z0-9._-]", "_", wanted.attachment.host)[:52]
    stem = stem if _NAME.fullmatch(stem) else f"_{stem}"
    taken = {host.name.lower() for host in draft.storage.hosts or ()}
    # A server that is also attached over Fibre Channel has a host of its name already.
    for name in (stem, f"{stem}_{wanted.attachment.protocol}"):
        if name.lower() not in taken:
            return name
    raise Refusal(f"The array already has hosts named {stem} and {name}, with other initiators.")


def _register(
    draft: ArrayDraft, wanted: WantedAttachment, portsets: set[str], second_site: Collection[str]
) -> KnownHost:
    array, protocol, name = draft.array, wanted.attachment.protocol, _name_for(draft, wanted)
    keyword = _KEYWORDS.get(protocol, "iscsi" if array.release >= _ISCSI_KEYWORD_FROM else "scsi")
    options = [
        "-name",
        name,
        "-protocol",
        keyword,
        "-nqn" if is_nvme(protocol) else "-iscsiname",
        wanted.initiator,
    ]
    options += ["-portset", min(portsets)] if array.has_portsets else []
    host = KnownHost(name=name, protocol=protocol, initiators=(wanted.initiator or "",))
    with draft.step(f"Register the host {name}"):
        if draft.storage.details.get(facts.TOPOLOGY) == "hyperswap":
            canisters = (array.canisters.get(login.controller) for login in wanted.logins)
            there = wanted.attachment.host in second_site or all(
                each and each.site == 2 for each in canisters
            )
            site = "2" if there else "1"
            options += ["-site", site]
            draft.note({facts.host_site(name): site})
        draft.edit(words("svctask", "mkhost", *options), words("svctask", "rmhost", name))
        draft.storage = draft.storage.replace(hosts=(*(draft.storage.hosts or ()), host))
    return host


def _map(draft: ArrayDraft, wanted: WantedAttachment, host: KnownHost) -> None:
    def note_mapped(volume: str) -> None:
        hosts = (
            each.replace(volumes=(*each.volumes, volume)) if each.name == host.name else each
            for each in draft.storage.hosts or ()
        )
        draft.storage = draft.storage.replace(hosts=tuple(hosts))

    users = {
        volume: [each for each in draft.storage.hosts or () if volume in each.volumes]
        for volume in wanted.attachment.volumes
        if volume not in host.volumes
    }
    for volume, others in users.items():
        if volume not in (draft.storage.volumes or ()) or not _NAME.fullmatch(volume):
            raise Refusal(
                f"It has no volume named {volume}. Dropless maps volumes, but does not create them."
            )
        nvme = is_nvme(wanted.attachment.protocol)
        if unlike := [each.name for each in others if each.protocol and is_nvme(each.protocol) != nvme]:
            raise Refusal(
                f"{volume} is mapped to {some(unlike)}, and cannot be used over both SCSI and NVMe."
            )
    minutes = draft.array.protection_minutes
    note = (
        f"Volume protection can refuse the undo until a volume has been idle for {minutes} minutes."
        if minutes
        else ""
    )
    alone = [volume for volume, others in users.items() if not others]
    with draft.step(f"Map {some(alone)} to {host.name}", instructions=note):
        for volume in alone:
            do, undo = (
                words("svctask", f"{verb}vdiskhostmap", "-host", host.name, volume) for verb in ("mk", "rm")
            )
            draft.edit(do, undo)
            note_mapped(volume)
    for volume, others in users.items():
        if others:
            instructions = (
                f"{volume} is also mapped to {some(each.name for each in others)}. The array shares a volume only "
                "when forced or through a host cluster, and Dropless forces nothing. Check that these hosts "
                "coordinate their writes, then map it in the array's GUI."
            )
            with draft.by_hand(f"Share {volume} with {host.name}", instructions):
                note_mapped(volume)
