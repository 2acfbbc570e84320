"""What a spare must take over from the device that it replaces, and how far it has."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from lossless.cable_plan import far_ends, misplacements
from lossless.compare import compare
from lossless.findings import Outcome
from lossless.goals import WantedAttachment, wanted_attachments
from lossless.intent import Intent
from lossless.links import links_from_lldp
from lossless.routes import Routes
from lossless.state import State
from lossless.storage import PROTOCOL_LABELS
from lossless.topology import Topology
from lossless.values import UNSUPPORTED, PortRef, Value, known
from lossless.wanted import Wanted, wanted_by_device
from lossless.wording import SETTING_LABELS, describe, listed, ranges

_NEVER_READ = (
    "Logins, keys and AAA",
    "The management address, host name, NTP, DNS, SNMP and logging",
    "Routing protocols and static routes",
    "Licences and firmware",
)


class OldCable(NamedTuple):
    near: PortRef
    far: PortRef
    # Whether LLDP showed it. If not, link is all that can be asked of it.
    observed: bool


class Verdict(Value):
    code: str
    title: str
    outcome: Outcome
    # What failed, or else what could not be checked.
    details: tuple[str, ...] = ()


Remarks = Iterator[tuple[Outcome, str]]


def storage_settings(intent: Intent, device: str, state: State) -> dict[str, dict[str, str]]:
    """By port, in words, the settings that the intent owns as the device had them configured."""
    ports = state.port_by_name
    return {
        name: {
            label: describe(setting, value)
            for setting, label in SETTING_LABELS.items()
            if getattr(wanted, setting, None) is not None
            and (value := getattr(ports[name].as_configured, setting)) != UNSUPPORTED
        }
        for name, wanted in wanted_by_device(intent, {device: state}).get(device, {}).items()
    }


def not_restored(intent: Intent, device: str, old: State) -> list[str]:
    """What a plan leaves for the operator: what the old device was seen to have, then what is never read."""
    networks = [each for each in intent.networks if any(member.device == device for member in each.members)]
    members = {member.port for each in networks for member in each.members if member.device == device}
    owned = members | {name for port in old.ports if port.name in members for name in port.members}
    vlans = {subnet.vlan for each in networks for subnet in each.subnets}
    in_use = [port for port in old.ports if port.link_up and port.kind != "management"]
    adopted = (ref.port for ref in intent.adopted() if ref.device == device)
    seen = {
        "VLANs outside the storage networks": ranges(sorted({*(old.vlans or ())} - vlans - {1})),
        "Ports in use outside the storage networks": _all(p.name for p in in_use if p.name not in owned),
        "Port channels and bonds": _all(port.name for port in old.ports if port.kind == "lag"),
        "The MLAG domain": old.mlag_domain,
        "VLAN interfaces": _all(f"{each.cidr} in VLAN {each.vlan}" for each in old.gateways),
        "Addresses of ports": _all(f"{a.cidr} on {p.name}" for p in in_use for a in p.addresses),
        "Breakouts": _all({port.breakout_of: None for port in old.ports if port.breakout_of}),
        "Port descriptions": _all(port.name for port in old.ports if port.description),
        "Values that were accepted in place of the profile's": _all(adopted),
    }
    return [*(f"{what}: {which}" for what, which in seen.items() if which), *_NEVER_READ]


def _all(names: Collection[str] | Iterator[str]) -> str:
    return listed(names, most=64)


def concerned(intent: Intent, device: str, cables: Sequence[OldCable]) -> set[str]:
    """The devices whose state tells whether this one is back: itself, its neighbours and their attachments."""
    near = {device, *(cable.far.device for cable in cables)}
    networks = {network.name for network, ref in intent.memberships() if ref.device == device}
    crossing = (each for each in intent.attachments if networks.intersection(each.networks))
    return near.union(*((each.host, each.target) for each in crossing))


def verdicts(topology: Topology, device: str, cables: Sequence[OldCable]) -> list[Verdict]:
    """A device that has not been read since the spare went in must be among the snapshot's unreadable."""
    snapshot, state = topology.snapshot, topology.states.get(device)
    wanted = wanted_by_device(snapshot.intent, {device: state}).get(device, {}) if state else {}
    checks = {
        ("cables", "Cabled as before"): _cables(topology, cables),
        ("settings", "Storage settings in place"): _settings(topology, device, wanted),
        ("pfc", "PFC running"): _pfc(topology, device, wanted),
        ("saved", "Configuration saved"): _saved(topology, device),
        ("paths", "Every path back"): _paths(topology, device, concerned(snapshot.intent, device, cables)),
    }
    unread = [(Outcome.NOT_CHECKED, f"{device}: {snapshot.unreadable.get(device, 'It has not been read.')}")]
    return [_verdict(*names, list(remarks) if state else unread) for names, remarks in checks.items()]


def _verdict(code: str, title: str, remarks: list[tuple[Outcome, str]]) -> Verdict:
    outcomes = {outcome for outcome, _ in remarks}
    ranked = (Outcome.FAIL, Outcome.NOT_CHECKED, Outcome.PASS)
    worst = next((each for each in ranked if each in outcomes), Outcome.NOT_APPLICABLE)
    details = dict.fromkeys(text for outcome, text in remarks if outcome is worst and text)
    return Verdict(code=code, title=title, outcome=worst, details=tuple(details))


def _cables(topology: Topology, cables: Sequence[OldCable]) -> Remarks:
    # Stored cables outlast a link, so only what is heard now proves one.
    heard = far_ends(links_from_lldp(topology.states))
    before = {end: other for near, far, _ in cables for end, other in ((near, far), (far, near))}
    explained: set[PortRef] = set()
    for fault in misplacements(before, heard, topology.ends):
        explained |= fault.involved
        ends = zip(fault.ports, fault.planned, fault.observed, strict=True)
        yield (
            Outcome.FAIL,
            " ".join([*(f"{p} was on {was} and is on {now}." for p, was, now in ends), fault.fix]),
        )
    for near, far, observed in (each for each in cables if each.near not in explained):
        if near not in topology.ports:
            yield Outcome.FAIL, f"The spare has no port {near.port}, which led to {far}."
        elif topology.is_down(near):
            yield Outcome.FAIL, f"{near} has no link. It led to {far}."
        elif heard.get(near) == far or (not observed and topology.ports[near].link_up):
            yield Outcome.PASS, ""
        else:
            yield Outcome.NOT_CHECKED, f"LLDP does not show yet that {near} leads to {far}."


def _settings(topology: Topology, device: str, wanted: Mapping[str, Wanted]) -> Remarks:
    for _, ref in topology.snapshot.intent.memberships():
        if ref.device == device and ref.port not in wanted:
            yield Outcome.FAIL, f"The spare has no port {ref.port}."
    for name, own in wanted.items():
        differences = compare(
            own, topology.ports[PortRef(device, name)].as_configured, topology.states[device].role
        )
        yield Outcome.PASS, ""
        for kind, outcome, verb in (
            ("differs", Outcome.FAIL, "differs in"),
            ("unknown", Outcome.NOT_CHECKED, "does not show"),
        ):
            if labels := [SETTING_LABELS[each.setting] for each in differences if each.kind == kind]:
                yield outcome, f"{name} {verb} {listed(labels, most=12)}."


def _pfc(topology: Topology, device: str, wanted: Mapping[str, Wanted]) -> Remarks:
    for name, own in wanted.items():
        priorities = set(own.pfc_priorities or ())
        for wire in topology.wires(PortRef(device, name)) if priorities else ():
            port = topology.ports.get(wire)
            running = topology.settings(wire).pfc_priorities
            if port is None or not isinstance(running, tuple) or not port.link_up:
                yield (
                    Outcome.NOT_CHECKED,
                    f"Whether {wire.port} runs PFC is unknown"
                    + ("." if port and port.link_up else " until it has link."),
                )
            elif priorities <= set(running):
                yield Outcome.PASS, ""
            else:
                meant = priorities <= set(known(port.as_configured.pfc_priorities) or ())
                why = " It is configured." * meant + " Two LLDP speakers answer there." * (
                    len(port.neighbours) > 1
                )
                yield (
                    Outcome.FAIL,
                    f"{wire.port} is not running PFC on priority {ranges(sorted(priorities))}.{why}",
                )


def _saved(topology: Topology, device: str) -> Remarks:
    state = topology.states[device]
    if unsaved := [port.name for port in state.ports if port.saved]:
        yield Outcome.FAIL, f"A reboot would alter {listed(unsaved)}. Save the configuration."
    yield (
        (Outcome.PASS, "") if state.saved_known else (Outcome.NOT_CHECKED, "It does not show what is saved.")
    )


def _paths(topology: Topology, device: str, near: set[str]) -> Remarks:
    snapshot = topology.snapshot
    networks = {
        network.name: network for network, ref in snapshot.intent.memberships() if ref.device == device
    }
    for name in sorted(near.difference(snapshot.unmanaged) & snapshot.unreadable.keys()):
        yield Outcome.NOT_CHECKED, f"{name}: {snapshot.unreadable[name]}"
    for network in networks.values():
        routes = Routes(topology, network)
        doubts = {entry.member: entry.doubt for entry in routes.entries} | routes.unplaced
        for ref in (each for each in routes.end_ports if each.device in near):
            if ref not in doubts:
                yield Outcome.FAIL, f"{ref} has no path in {network.name}."
            elif ref.device in topology.states:
                yield (Outcome.NOT_CHECKED if doubts[ref] else Outcome.PASS), doubts[ref]
    for each, lost in lost_logins(topology, device):
        host, target, protocol = each.attachment.host, each.attachment.target, each.attachment.protocol
        if lost is None:
            yield Outcome.NOT_CHECKED, f"The logins of {host} cannot be read."
        elif lost:
            count = f"{len(each.logins) - len(lost)} of {len(each.logins)} {PROTOCOL_LABELS[protocol]} paths"
            yield Outcome.FAIL, f"{host} has {count} to {target}. It lacks {listed(lost)}."


def lost_logins(topology: Topology, device: str) -> Iterator[tuple[WantedAttachment, list[str] | None]]:
    """Each attachment over a device's networks, and the portals to which it has no live login, if known."""
    intent = topology.snapshot.intent
    networks = {network.name for network, ref in intent.memberships() if ref.device == device}
    for each in wanted_attachments(intent, topology.states):
        storage, protocol = topology.states[each.attachment.host].storage, each.attachment.protocol
        if networks.isdisjoint(each.attachment.networks):
            continue
        if storage is None or storage.logins is None or protocol in storage.unlisted:
            yield each, None
        else:
            live = {login.address for login in storage.logins if login.live and login.protocol == protocol}
            yield each, [login.address for login in each.logins if login.address not in live]
