"""States and intents as labelled facts in words, so that two of them can be compared for a reader."""

import json
from typing import NamedTuple

from lossless.intent import Intent, Member, Subnet
from lossless.profile import Profile
from lossless.state import Port, Settings, State
from lossless.storage import PROTOCOL_LABELS
from lossless.wording import SETTING_LABELS, describe


class Alteration(NamedTuple):
    """`port` is empty for a fact about the whole device."""

    port: str
    label: str
    before: str
    after: str
    # A configured setting that was known both times, so that somebody must have changed it.
    configured: bool = False

    @property
    def title(self) -> str:
        return f"{self.port} {self.label}".strip()


def alterations(old: State, new: State) -> list[Alteration]:
    found = _between("", _device_facts(old), _device_facts(new))
    old_ports, new_ports = old.port_by_name, new.port_by_name
    for name in old_ports | new_ports:
        before, after = old_ports.get(name), new_ports.get(name)
        if before is None or after is None:
            found.append(
                Alteration(name, "Port", "present" if before else "absent", "present" if after else "absent")
            )
        elif before != after:
            found += _between(name, _port_facts(before), _port_facts(after))
            found += _settings_between(before, after)
    return found


def _between(port: str, before: dict[str, str], after: dict[str, str]) -> list[Alteration]:
    return [
        Alteration(port, label, before.get(label, "absent"), after.get(label, "absent"))
        for label in before | after
        if before.get(label) != after.get(label)
    ]


def _settings_between(old: Port, new: Port) -> list[Alteration]:
    found = []
    for name in Settings.model_fields:
        label = SETTING_LABELS[name]
        configured = getattr(old.as_configured, name), getattr(new.as_configured, name)
        views = {
            label: configured,
            f"{label} in force": (getattr(old.in_force, name), getattr(new.in_force, name)),
            f"{label} saved": (getattr(old.after_reboot, name), getattr(new.after_reboot, name)),
        }
        for title, (before, after) in views.items():
            if before != after and (title == label or (before, after) != configured):
                deliberate = title == label and None not in configured
                found.append(
                    Alteration(new.name, title, describe(name, before), describe(name, after), deliberate)
                )
    return found


def _device_facts(state: State) -> dict[str, str]:
    facts = {
        "Host name": state.hostname,
        "Model": state.model,
        "Version": state.version,
        "Serial": state.serial,
        "VLANs": describe("vlans", state.vlans),
    }
    for adapter in state.adapters:
        facts[f"{adapter.name} driver"] = adapter.driver_version
        facts[f"{adapter.name} firmware"] = adapter.firmware
    stored = state.storage.facts() if state.storage else {}
    return {label: value or "unknown" for label, value in facts.items()} | stored


def _port_facts(port: Port) -> dict[str, str]:
    return {
        "Description": port.description,
        "Enabled": describe("enabled", port.enabled),
        "Link": {True: "up", False: "down", None: "unknown"}[port.link_up],
        "Speed (Mb/s)": describe("speed", port.speed_mbps),
        "Members": ", ".join(port.members),
        "Addresses": ", ".join(address.cidr for address in port.addresses),
        "Owner": port.owner or "none",
    }


def profile_facts(profile: Profile) -> dict[str, str]:
    facts = {
        "Transport": describe("transport", profile.transport),
        "Flow control": describe("flow_control", profile.flow_control),
        "Marking": describe("marking", profile.marking),
        "MTU": str(profile.mtu),
    }
    for each in profile.classes:
        name = f"Priority {each.priority}" if each.purpose == "other" else each.purpose.capitalize()
        dscp = "" if each.dscp is None else f", DSCP {each.dscp}"
        facts[f"{name} class"] = f"priority {each.priority}, {each.percent}%{dscp}"
    if ecn := profile.ecn:
        facts["ECN"] = f"{ecn.min_kilobytes}-{ecn.max_kilobytes} KB at {ecn.probability_percent}%"
        if ecn.cnp_dscp is not None:
            facts["CNP"] = f"DSCP {ecn.cnp_dscp}, strict priority {ecn.cnp_priority}"
    if profile.watchdog:
        facts["PFC watchdog"] = "on"
    if profile.headroom_kilobytes:
        facts["Headroom"] = f"at least {profile.headroom_kilobytes} KB"
    return facts


def describe_subnet(subnet: Subnet) -> str:
    vlan = f"VLAN {subnet.vlan} {'tagged' if subnet.tagged else 'untagged'}" if subnet.vlan else "untagged"
    return f"{subnet.cidr} on {vlan}" if subnet.cidr else vlan


def _describe_member(member: Member) -> str:
    adopted = (
        f"{SETTING_LABELS.get(name, name)} {json.dumps(value)}" for name, value in member.adopted.items()
    )
    return ", adopting ".join(filter(None, (member.address or "member", ", ".join(adopted))))


def _describe_option(value: object) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value) or "none"
    return value if isinstance(value, str) else json.dumps(value)


def intent_facts(intent: Intent) -> dict[str, str]:
    facts = {
        f"Profile {profile.name}: {label}": value
        for profile in intent.profiles
        for label, value in profile_facts(profile).items()
    }
    for network in intent.networks:
        own = {
            "Side": network.side,
            "Purpose": network.purpose.replace("_", " "),
            "Profile": network.profile,
            "Subnets": "; ".join(map(describe_subnet, network.subnets)) or "none",
        } | {str(member.ref): _describe_member(member) for member in network.members}
        facts |= {f"Network {network.name}: {label}": value for label, value in own.items()}
    for cluster in intent.clusters:
        facts[f"Cluster {cluster.name}"] = f"{cluster.kind}: {', '.join(cluster.members)}"
        facts |= {
            f"Cluster {cluster.name}: {key.replace('_', ' ').capitalize()}": _describe_option(value)
            for key, value in cluster.options.items()
        }
    for each in intent.attachments:
        facts[f"Attachment {each.name}"] = f"{PROTOCOL_LABELS[each.protocol]} over {', '.join(each.networks)}"
        options = {
            "Volumes": ", ".join(each.volumes),
            "I/O queues": each.io_queues,
            "Seconds that a lost path is retried": each.loss_timeout_seconds,
            "StorNext": each.stornext and "on",
        }
        facts |= {f"Attachment {each.name}: {label}": str(value) for label, value in options.items() if value}
    return facts
