"""The nvme-cli and iscsiadm commands for one path. Plans, their undo and boot scripts all use these."""

import shlex

from drivers.platforms.linux.health import DISCOVERY
from lossless.goals import WantedLogin
from lossless.storage import StorageProtocol

MODULES: dict[StorageProtocol, str] = {
    "nvme_rdma": "nvme-rdma",
    "nvme_tcp": "nvme-tcp",
    "iser": "ib_iser",
    "iscsi": "iscsi_tcp",
}


def nvme_connect(login: WantedLogin, queues: int | None, timeout_seconds: int) -> str:
    """`connect-all` is not used: it would also dial the other side's portals from this side's address."""
    transport = _transport(login)
    portal = f"-t {transport} -a {login.address} -s 4420 -w {login.source_address}"
    options = f"--ctrl-loss-tmo={timeout_seconds}" + (f" --nr-io-queues={queues}" if queues else "")
    load = f"modprobe {MODULES[login.protocol]}"
    if login.target_name:
        return f"{load} && nvme connect {portal} -n {shlex.quote(login.target_name)} {options} || exit"
    log = _log(login)
    return (
        f"{load} && nvme discover {portal} > {log} || exit\n"
        "while read -r key value; do\n"
        '  [ "$key" = trtype: ] && transport=$value\n'
        '  [ "$key" = subtype: ] && kind=$value\n'
        '  [ "$key" = subnqn: ] && nqn=$value\n'
        f'  if [ "$transport $kind $key $value" = "{transport} nvme subsystem traddr: {login.address}" ]; then\n'
        f'    nvme connect {portal} -n "$nqn" {options} || exit\n'
        "  fi\n"
        f"done < {log}"
    )


def nvme_disconnect(login: WantedLogin) -> str:
    """By controller, since disconnecting by NQN would drop every path."""
    return _on_controllers(login, 'nvme disconnect -d "${each##*/}"')


def loss_timeout(login: WantedLogin, seconds: int) -> str:
    return _on_controllers(login, f'echo {seconds} > "$each/ctrl_loss_tmo"')


def swap_policy(login: WantedLogin, old: str, new: str) -> str:
    return (
        "for each in /sys/class/nvme-subsystem/*; do\n"
        f'  if grep -qsF traddr={login.address}, "$each"/nvme*/address && '
        f'grep -qsx {old} "$each/iopolicy"; then\n'
        f'    echo {new} > "$each/iopolicy"\n'
        "  fi\n"
        "done"
    )


def add_node(login: WantedLogin) -> str:
    """Discovery stores nothing, or it would add the other side's portals too."""
    # Some distributions start new records at boot, before their port has its settings.
    by_hand = on_node(login, "-o update -n node.startup -v manual")
    if login.target_name:
        return f"{on_node(login, f'-T {shlex.quote(login.target_name)} -o new')} && {by_hand}"
    log, add = _log(login), on_node(login, '-T "$iqn" -o new')
    return (
        f"iscsiadm -m discovery -t sendtargets {_selector(login)} -o nonpersistent > {log} || exit\n"
        "while read -r portal iqn; do\n"
        f'  if [ "${{portal%,*}}" = {_portal(login)} ]; then {add} || exit; fi\n'
        f"done < {log}\n"
        f"{by_hand}"
    )


def on_node(login: WantedLogin, action: str) -> str:
    return f"iscsiadm -m node {_selector(login)} {action}"


def _on_controllers(login: WantedLogin, command: str) -> str:
    return (
        "for each in /sys/class/nvme/*; do\n"
        f'  grep -qsxF {DISCOVERY} "$each/subsysnqn" && continue\n'
        f'  if grep -qsF traddr={login.address}, "$each/address" && '
        f'grep -qsx {_transport(login)} "$each/transport"; then\n'
        f"    {command} || exit\n"
        "  fi\n"
        "done"
    )


def _transport(login: WantedLogin) -> str:
    return login.protocol.removeprefix("nvme_")


def _log(login: WantedLogin) -> str:
    return f"/run/dropless-discovery-{login.protocol}-{login.address}"


def _portal(login: WantedLogin) -> str:
    return shlex.quote(f"[{login.address}]:3260" if ":" in login.address else f"{login.address}:3260")


def _selector(login: WantedLogin) -> str:
    return f"-p {_portal(login)} -I {'iser' if login.protocol == 'iser' else 'default'}"
