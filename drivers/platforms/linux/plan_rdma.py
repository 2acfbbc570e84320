"""Plans the RoCE version and the ToS that new RDMA connections get."""

from collections.abc import Mapping

from drivers.platforms.linux import commands
from drivers.platforms.linux.draft import HostDraft
from drivers.platforms.linux.model import ROCE_MODES, Rdma
from lossless.state import RdmaTransport
from lossless.wanted import Wanted

RECONNECT = (
    "Open RDMA connections keep their old marking and RoCE version. Afterwards, reconnect NVMe and iSER "
    "sessions on this port, one path at a time."
)
_ECN_CAPABLE = 2


def plan_rdma(draft: HostDraft, top: str, wanted: Wanted) -> None:
    for rdma in draft.host.rdma_of(top):
        transport, tos = _transport_for(rdma, wanted), _tos_for(rdma, wanted)
        if transport and rdma.transport and transport != rdma.transport:
            draft.change(commands.roce_mode(rdma, transport), commands.roce_mode(rdma, rdma.transport))
        if tos is None:
            continue
        for old, write in ((rdma.tos, commands.tos), (rdma.forced_tos, commands.forced_tos)):
            if old is not None and old >> 2 != wanted.rdma_dscp:
                draft.change(write(rdma, tos), write(rdma, old))


def plan_hidden_devices(draft: HostDraft, wanted: Mapping[str, Wanted]) -> None:
    """The old values cannot be read until the edit makes the directory, so it keeps them for its undo.

    Both ports of an mlx4 card appear with one directory, so there is one step for each device.
    """
    hidden: dict[str, list[tuple[str, Rdma]]] = {}
    for top in wanted:
        for rdma in draft.host.rdma_of(top):
            if not rdma.visible:
                hidden.setdefault(rdma.folder, []).append((top, rdma))
    for folder, ports in hidden.items():
        writes = {}
        for top, rdma in ports:
            kept = f"/run/dropless-{rdma.device}-{rdma.port}"
            if transport := _transport_for(rdma, wanted[top]):
                writes[rdma.path("mode"), f"{kept}.mode"] = commands.roce_mode(rdma, transport)
            if (tos := _tos_for(rdma, wanted[top])) is not None:
                writes[rdma.path("tos"), f"{kept}.tos"] = commands.tos(rdma, tos)
        if writes:
            keep = (f"cat {path} > {copy}" for path, copy in writes)
            restore = (f"cat {copy} > {path}" for path, copy in writes)
            title = f"Set the RDMA defaults of {ports[0][1].device}"
            with draft.step(title, (name for top, _ in ports for name in draft.host.family(top))):
                draft.change(
                    " && ".join((commands.LOAD_RDMA_CM, f"mkdir -p {folder}", *keep, *writes.values())),
                    " && ".join((*restore, f"rmdir {folder}")),
                )
            draft.amend(title, instructions=RECONNECT)


def _transport_for(rdma: Rdma, wanted: Wanted) -> RdmaTransport | None:
    """None unless the card has a choice that includes the wanted one."""
    choices = rdma.transports or tuple(ROCE_MODES.values())
    return wanted.transport if wanted.transport in choices and len(choices) > 1 else None


def _tos_for(rdma: Rdma, wanted: Wanted) -> int | None:
    return wanted.rdma_dscp << 2 | _ECN_CAPABLE if wanted.rdma_dscp is not None and rdma.is_roce else None
