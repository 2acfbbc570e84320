"""Addresses that do not fit their network, and identities that two devices share."""

from collections import defaultdict

from lossless.checks.evaluation import Evaluation
from lossless.checks.survey import Survey
from lossless.findings import Severity
from lossless.routes import Routes
from lossless.subnets import parse_ip
from lossless.values import PortRef
from lossless.wording import listed


def check_addresses(survey: Survey) -> None:
    run = survey.run
    for routes in run.routes:
        if not routes.subnets:
            continue
        ports = {ref: run.topology.ports[ref] for ref in routes.end_ports if ref in run.topology.ports}
        any_read = any(port.addresses for port in ports.values())
        for ref in ports:
            if not any_read or run.topology.is_opaque(ref):
                run.not_checked("address", ref.device, f"No address was read on {ref}.")
            elif "tagged_vlans" not in survey.wrong_settings.get(ref, ()):
                _check_address(run, routes, ref)


def _check_address(run: Evaluation, routes: Routes, ref: PortRef) -> None:
    addresses = run.topology.ports[ref].addresses
    run.passed("address", ref.device)
    problem, subnets = "has no address in the network's subnets", routes.network.subnets
    for address in addresses:
        for subnet in routes.subnets.holding(address):
            subnets = (subnet,)
            if subnet.cidr and subnet.cidr.prefixlen != parse_ip(address.cidr).prefix_length:
                problem = "has the wrong prefix length on its storage address"
            # A port that is wholly in one VLAN may report its addresses without one.
            elif address.vlan and subnet.vlan and address.vlan != subnet.tag:
                problem = f"has its storage address on VLAN {address.vlan}"
            else:
                return
    run.report(
        "address",
        Severity.WARNING,
        ref,
        f"{ref} {problem}, so it may not reach its peers in {routes.network.name}.",
        subject=routes.network.name,
        expected=listed([each.cidr for each in subnets if each.cidr]),
        actual=listed([each.cidr for each in addresses]) or "none",
        fix="Correct the address on the device, or give the port one in its network and plan a change.",
    )


def check_duplicates(run: Evaluation) -> None:
    ports = run.topology.ports
    for routes in run.routes:
        holders: dict[object, dict[PortRef, str]] = defaultdict(dict)
        for ref in filter(ports.__contains__, routes.end_ports):
            for address in routes.addresses(ports[ref]):
                ip = parse_ip(address.cidr)
                if not ip.link_local:
                    holders[ip.bits, ip.number][ref] = address.cidr.partition("/")[0]
        _report_duplicates(run, holders, "address")
    macs: dict[object, dict[PortRef, str]] = defaultdict(dict)
    for wire in run.wires:
        if wire.device in run.topology.ends and (mac := ports[wire].mac):
            macs[mac][wire] = mac
    _report_duplicates(run, macs, "MAC")


def _report_duplicates(run: Evaluation, holders: dict[object, dict[PortRef, str]], kind: str) -> None:
    for spellings in holders.values():
        devices = {ref.device for ref in spellings}
        for device in devices:
            (run.passed if len(devices) == 1 else run.failed)("duplicate", device)
        if len(devices) > 1:
            first = min(spellings)
            run.report(
                "duplicate",
                Severity.CRITICAL,
                first,
                f"{listed(sorted(spellings))} have the same {kind}, {spellings[first]}.",
                subject=spellings[first],
                expected="one holder",
                actual=listed(sorted(devices)),
                fix=f"Give each its own {kind}. If one device was added twice, remove the copy.",
                affected=tuple(sorted(devices)),
            )
