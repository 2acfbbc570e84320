"""esxcli's rdma, iscsi, nvme, storage and vsan namespaces."""

from contextlib import suppress

from lab.platforms.esxi.config import IserAdapter, NvmeAdapter
from lab.platforms.esxi.esxcli import Commands, Failure, block, found, table
from lab.platforms.esxi.system import System
from lab.storage import LoginError

COMMANDS = Commands()
DEFAULT_POLICY = "VMW_PSP_MRU"
_STATIC = "iscsi adapter discovery statictarget"


def _iser(system: System, name: str) -> tuple[str, IserAdapter]:
    return found({each.name: (nic, each) for nic, each in system.config.iser.items()}, name, "adapter")


def _nvme(system: System, name: str) -> tuple[str, NvmeAdapter]:
    return found({each.name: (nic, each) for nic, each in system.config.nvme.items()}, name, "adapter")


def _uplink(system: System, device: str) -> str:
    return found(system.rdma_devices(), device, "RDMA device")


def _require_idle(system: System, adapter: str) -> None:
    if any(system.adapter_of(login) == adapter for login in system.logins()):
        raise Failure(f"Adapter {adapter} is busy")


@COMMANDS.add("rdma device list")
def _devices(system: System) -> str:
    def row(name: str, nic: str) -> tuple[object, ...]:
        state, speed = ("Active", "25 Gbps") if system.device.link_up(nic) else ("Down", "0")
        mtu = 4096 if system.config.mtu_of(nic) >= 4200 else 1024
        return name, "nmlx5_rdma", state, mtu, speed, nic, "MT27800 Family  [ConnectX-5]"

    rows = (row(*each) for each in system.rdma_devices().items())
    return table("Name|Driver|State|MTU|Speed|Paired Uplink|Description", rows)


@COMMANDS.add("rdma device protocol list")
def _protocols(system: System) -> str:
    return table(
        "Device|RoCE v1|RoCE v2|iWARP", ((name, True, True, False) for name in system.rdma_devices())
    )


@COMMANDS.add("rdma iser add", "-d")
def _add_iser(system: System, device: str) -> None:
    nic, name = _uplink(system, device), system.free_adapter_name()
    iqn = f"iqn.1998-01.com.vmware:{system.device.name}:1735689600:{name.removeprefix('vmhba')}"
    system.config.iser.setdefault(nic, IserAdapter(name, iqn))


@COMMANDS.add("rdma iser delete", "-d")
def _delete_iser(system: System, device: str) -> None:
    nic = _uplink(system, device)
    _require_idle(system, found(system.config.iser, nic, "iSER adapter on").name)
    del system.config.iser[nic]


@COMMANDS.add("iscsi adapter list")
def _iscsi_adapters(system: System) -> str:
    rows = (
        (
            each.name,
            "iser",
            "online" if each.bound else "unbound",
            f"iscsi.{each.name}",
            "VMware iSCSI over RDMA (iSER) Adapter",
        )
        for each in system.config.iser.values()
    )
    return table("Adapter|Driver|State|UID|Description", rows)


@COMMANDS.add("iscsi adapter get", "-A")
def _iscsi_adapter(system: System, adapter: str) -> str:
    return block({"Name": _iser(system, adapter)[1].iqn, "Driver Name": "iser"}, adapter)


@COMMANDS.add("iscsi adapter set", "-A -n")
def _rename(system: System, adapter: str, iqn: str) -> None:
    _require_idle(system, adapter)
    _iser(system, adapter)[1].iqn = iqn


@COMMANDS.add("iscsi physicalnetworkportal list")
def _physical_portals(system: System) -> str:
    rows = (
        (each.name, nic, system.device.mac(nic), True, 25_000, 25_000, system.config.mtu_of(nic))
        for nic, each in system.config.iser.items()
    )
    return table("Adapter|Vmnic|MAC Address|MAC Address Valid|Current Speed|Max Speed|Max Frame Size", rows)


@COMMANDS.add("iscsi networkportal list")
def _bindings(system: System) -> str:
    return "\n".join(
        block({"Adapter": each.name, "Vmknic": vmk, "Compliant Status": "compliant"}, each.name)
        for each in system.config.iser.values()
        for vmk in sorted(each.bound)
    )


@COMMANDS.add("iscsi networkportal add", "-A -n")
def _bind(system: System, adapter: str, vmk: str) -> None:
    nic, iser = _iser(system, adapter)
    if system.config.uplinks_of(found(system.config.vmks, vmk, "VMkernel NIC").group) != [nic]:
        raise Failure(f"Unable to bind iscsi port: {vmk} is not compliant")
    iser.bound.add(vmk)


@COMMANDS.add("iscsi networkportal remove", "-A -n")
def _unbind(system: System, adapter: str, vmk: str) -> None:
    bound = _iser(system, adapter)[1].bound
    _require_idle(system, adapter)
    bound.remove(found({each: each for each in bound}, vmk, "bound VMkernel NIC"))


@COMMANDS.add("iscsi adapter target portal list")
def _targets(system: System) -> str:
    rows = (
        (each.name, iqn, address, 3260, 1)
        for each in system.config.iser.values()
        for address, iqn in sorted(each.targets)
    )
    return table("Adapter|Target|IP|Port|Tpgt", rows)


@COMMANDS.add(f"{_STATIC} add", "-A -a -n")
def _add_target(system: System, adapter: str, address: str, iqn: str) -> None:
    _iser(system, adapter)[1].targets.add((address.removesuffix(":3260"), iqn))


@COMMANDS.add(f"{_STATIC} remove", "-A -a -n")
def _remove_target(system: System, adapter: str, address: str, iqn: str) -> None:
    targets, target = _iser(system, adapter)[1].targets, (address.removesuffix(":3260"), iqn)
    if target not in targets:
        raise Failure(f"Unable to find target {iqn}")
    targets.remove(target)


@COMMANDS.add("storage core adapter rescan", "-A")
def _rescan(system: System, adapter: str) -> None:
    """A login that fails does not fail the rescan."""
    storage, host = system.device.world.storage, system.device.name
    _iser(system, adapter)
    wanted = [login for login in system.wanted_logins() if system.adapter_of(login) == adapter]
    for login in system.logins():
        if system.adapter_of(login) == adapter and login not in wanted:
            storage.disconnect(host, login)
    for login in wanted:
        with suppress(LoginError):
            storage.connect(host, login)


@COMMANDS.add("iscsi session connection list")
def _connections(system: System) -> str:
    return "\n".join(
        block(
            {
                "Adapter": system.adapter_of(login),
                "Target": login.name,
                "ConnectionAddress": login.address,
                "RemoteAddress": login.address,
                "State": "logged_in" if system.is_live(login) else "free",
            },
            f"{system.adapter_of(login)},{login.name},00023d000001,0",
        )
        for login in system.logins()
        if login.protocol == "iser"
    )


@COMMANDS.add("nvme info get")
def _nvme_identity(system: System) -> str:
    return block({"Host NQN": system.nqn})


@COMMANDS.add("nvme adapter list")
def _nvme_adapters(system: System) -> str:
    rows = (
        (
            each.name,
            f"aqn:nvmerdma:{system.device.mac(nic).replace(':', '-')}",
            "RDMA",
            "nvmerdma",
            f"{name}, {nic}",
        )
        for name, nic in system.rdma_devices().items()
        if (each := system.config.nvme.get(nic))
    )
    return table("Adapter|Adapter Qualified Name|Transport Type|Driver|Associated Devices", rows)


@COMMANDS.add("nvme controller list")
def _controllers(system: System) -> str:
    rows = (
        (
            f"{nqn}#{each.name}#{address}:4420",
            number,
            each.name,
            "RDMA",
            system.is_live(system.nvme_login(nic, address, nqn)),
        )
        for nic, each in system.config.nvme.items()
        for number, (address, nqn) in each.controllers.items()
    )
    return table("Name|Controller Number|Adapter|Transport Type|Is Online", rows)


@COMMANDS.add("nvme fabrics enable", "-p -d")
def _enable_nvme(system: System, protocol: str, device: str) -> str:
    found({"RDMA": True}, protocol, "protocol")
    system.config.nvme.setdefault(_uplink(system, device), NvmeAdapter(system.free_adapter_name()))
    return "true\n"


@COMMANDS.add("nvme fabrics disable", "-p -d")
def _disable_nvme(system: System, protocol: str, device: str) -> str:
    found({"RDMA": True}, protocol, "protocol")
    nic = _uplink(system, device)
    _require_idle(system, found(system.config.nvme, nic, "NVMe adapter on").name)
    del system.config.nvme[nic]
    return "true\n"


@COMMANDS.add("nvme fabrics connect", "-a -i -p -s")
def _connect(system: System, adapter: str, address: str, port: str, nqn: str) -> None:
    nic, nvme = _nvme(system, adapter)
    if (address, nqn) in nvme.controllers.values():
        raise Failure("Unable to connect: the controller already exists")
    try:
        if port != "4420":
            raise LoginError("refused")
        system.device.world.storage.connect(system.device.name, system.nvme_login(nic, address, nqn))
    except LoginError:
        raise Failure(f"Unable to connect to {nqn} at {address}") from None
    taken = [number for each in system.config.nvme.values() for number in each.controllers]
    nvme.controllers[max(taken, default=255) + 1] = (address, nqn)


@COMMANDS.add("nvme fabrics disconnect", "-a -n")
def _disconnect(system: System, adapter: str, number: str) -> None:
    nic, nvme = _nvme(system, adapter)
    target = nvme.controllers.pop(found({str(each): each for each in nvme.controllers}, number, "controller"))
    system.device.world.storage.disconnect(system.device.name, system.nvme_login(nic, *target))


@COMMANDS.add("storage core path list")
def _paths(system: System) -> str:
    return "\n".join(
        block(
            {
                "Runtime Name": f"{path.adapter}:C0:T{index}:L0",
                "Device": path.disk,
                "Adapter": path.adapter,
                "Plugin": "NMP" if path.login.protocol == "iser" else "HPP",
                "State": "active" if path.live else "dead",
                "Target Identifier": f"00023d000001,{path.login.name},t,1"
                if path.login.protocol == "iser"
                else "rdma.unknown",
            },
            f"{path.login.initiator}-{path.login.name}-{path.disk}",
        )
        for index, path in enumerate(system.paths())
    )


def _policies(system: System) -> dict[str, str]:
    disks = (path.disk for path in system.paths() if path.login.protocol == "iser")
    return {disk: system.config.policies.get(disk, DEFAULT_POLICY) for disk in disks}


@COMMANDS.add("storage nmp device list")
def _disks(system: System) -> str:
    return "\n".join(
        block({"Storage Array Type": "VMW_SATP_ALUA", "Path Selection Policy": policy}, disk)
        for disk, policy in _policies(system).items()
    )


@COMMANDS.add("storage nmp device set", "-d -P")
def _set_policy(system: System, disk: str, policy: str) -> None:
    found(_policies(system), disk, "device")
    found(dict.fromkeys((DEFAULT_POLICY, "VMW_PSP_RR", "VMW_PSP_FIXED")), policy, "path selection policy")
    system.config.policies[disk] = policy
    if policy == DEFAULT_POLICY:
        del system.config.policies[disk]


@COMMANDS.add("vsan network list")
def _vsan_network(system: System) -> str:
    vmks = [name for name in system.config.vmks if name != "vmk0" and system.vsan]
    return "\n".join(block({"VmkNic Name": name, "Traffic Type": "vsan"}, "Interface") for name in vmks)


@COMMANDS.add("vsan cluster get")
def _vsan_cluster(system: System) -> str:
    if not system.vsan:
        raise Failure("vSAN Clustering is not enabled on this host")
    return block({"Enabled": True, "Sub-Cluster UUID": system.vsan}, "Cluster Information")


@COMMANDS.add("vsan debug object health summary get")
def _vsan_objects(system: System) -> str:
    rebuilding = system.vsan_objects_rebuilding
    rows = [("inaccessible", 0), ("reduced-availability-with-active-rebuild", rebuilding), ("healthy", 40)]
    return table("Health Status|Number Of Objects", rows)
