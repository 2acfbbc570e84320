"""Everything that an intent asks of one device: its ports' settings, and its part in storage."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from ipaddress import ip_interface

from pydantic import Field

from lossless.intent import Attachment, Cluster, Intent
from lossless.pinning import wanted_pins
from lossless.snapshot import Link, Snapshot
from lossless.state import State
from lossless.storage import StorageProtocol, is_nvme
from lossless.values import PortRef, Value
from lossless.wanted import Wanted, wanted_by_device


class WantedLogin(Value):
    """One path from a host port to a portal."""

    protocol: StorageProtocol
    target: str
    controller: str
    address: str
    # The subsystem's NQN or the controller's IQN. None where the host has to discover it.
    target_name: str | None
    port: str
    source_address: str
    vlan: int | None
    network: str = ""
    target_port: str = ""


class WantedAttachment(Value):
    """Both ends get the same one. A host connects it, and a target registers the host and maps its volumes."""

    attachment: Attachment
    initiator: str | None
    logins: tuple[WantedLogin, ...]
    # False if the current intent has it already: all that a host whose logins cannot be read has to go by.
    is_new: bool = True


class Goal(Value):
    ports: dict[str, Wanted] = Field(default_factory=dict)
    attachments: tuple[WantedAttachment, ...] = ()
    cluster: Cluster | None = None
    # This device's name in `cluster`.
    name: str = ""


def goals_by_device(
    intent: Intent, states: Mapping[str, State], links: tuple[Link, ...] = ()
) -> dict[str, Goal]:
    ports = wanted_by_device(intent, states, links)
    for (device, vnic), port in wanted_pins(
        Snapshot(intent=intent, states=dict(states), links=links)
    ).items():
        ports[device][vnic] = ports[device][vnic].replace(pinned_to=port)
    attachments = defaultdict(list)
    for each in wanted_attachments(intent, states):
        attachments[each.attachment.host].append(each)
        attachments[each.attachment.target].append(each)
    clusters = {member: cluster for cluster in intent.clusters for member in cluster.members}
    return {
        name: Goal(
            name=name,
            ports=ports.get(name, {}),
            attachments=tuple(attachments[name]),
            cluster=clusters.get(name),
        )
        for name in states.keys() & {*ports, *attachments, *clusters}
    }


def wanted_attachments(intent: Intent, states: Mapping[str, State]) -> Iterator[WantedAttachment]:
    """The attachments whose two ends have been read, each with every path that it should have."""
    for attachment in intent.attachments:
        if attachment.host in states and attachment.target in states:
            own = states[attachment.host].storage
            initiator = own and (own.nqn if is_nvme(attachment.protocol) else own.iqn)
            logins = tuple(_logins(attachment, intent, states))
            yield WantedAttachment(attachment=attachment, initiator=initiator or None, logins=logins)


def _logins(attachment: Attachment, intent: Intent, states: Mapping[str, State]) -> Iterator[WantedLogin]:
    """On each network, every address of the target, from the host's port in its subnet or else its first."""
    storage = states[attachment.target].storage
    controllers = {port: each for each in (storage.controllers if storage else ()) for port in each.ports}
    for network in intent.networks:
        if network.name not in attachment.networks:
            continue
        addresses: dict[str, list[tuple[PortRef, str]]] = defaultdict(list)
        for member in network.members:
            if member.device in (attachment.host, attachment.target):
                port = states[member.device].port_by_name.get(member.port)
                held = [
                    each.cidr
                    for each in (port.addresses if port else ())
                    if network.holds(each.cidr, each.vlan)
                ]
                addresses[member.device] += [
                    (member.ref, cidr) for cidr in ([member.address] if member.address else held)
                ]
        for target_port, portal in addresses[attachment.target]:
            far = ip_interface(portal)
            sources = sorted(
                addresses[attachment.host], key=lambda each: far.ip not in ip_interface(each[1]).network
            )
            controller = controllers.get(target_port.port)
            name = controller and (controller.nqn if is_nvme(attachment.protocol) else controller.iqn)
            for host_port, source in sources[:1]:
                yield WantedLogin(
                    protocol=attachment.protocol,
                    target=attachment.target,
                    controller=controller.name if controller else "",
                    address=str(far.ip),
                    target_name=name or None,
                    port=host_port.port,
                    source_address=str(ip_interface(source).ip),
                    vlan=network.tag_for(source),
                    network=network.name,
                    target_port=target_port.port,
                )
