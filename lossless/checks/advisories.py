"""Reports what drivers found by the rules of their own platform."""

from lossless.checks.evaluation import Evaluation
from lossless.values import PortRef


def check_advisories(run: Evaluation) -> None:
    """They concern RDMA, so they count only on devices and ports in an RDMA network."""
    uses_rdma = {
        ref
        for ref, networks in run.networks_of.items()
        if any(n.profile.transport != "tcp" for n in networks)
    }
    for device in {ref.device for ref in uses_rdma} & run.topology.states.keys():
        state = run.topology.states[device]
        for code, doubt in state.advised.items():
            run.passed(code, device)
            if doubt:
                run.not_checked(code, device, doubt)
        for each in state.advisories:
            if not each.ports or any(PortRef(device, port) in uses_rdma for port in each.ports):
                run.report(
                    each.code,
                    each.severity,
                    PortRef(device, each.ports[0]) if len(each.ports) == 1 else device,
                    f"On {device}, {each.problem}",
                    subject=each.subject,
                    expected=each.expected,
                    actual=each.actual,
                    fix=each.fix,
                    affected=(device,),
                )
