"""A running ESXi host: its configuration, and what it holds only until the next boot."""

import hashlib
from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

from lab.device import LabDevice
from lab.platforms.esxi.config import CORE, MANAGEMENT_NIC, factory, values_in
from lab.storage import Login


class Path(NamedTuple):
    adapter: str
    disk: str
    login: Login
    live: bool


class System:
    def __init__(self, device: LabDevice, version: str, nics: tuple[str, ...]) -> None:
        self.device, self.version, self.nics = device, version, nics
        self.all_nics = (MANAGEMENT_NIC, *nics)
        self.nqn = f"nqn.2014-08.com.example:nvme:{device.name}"
        self.config = factory(nics)
        self.backup = deepcopy(self.config)
        # The options that each module was loaded with.
        self.loaded = dict(self.config.options)
        self.ramdisk: dict[str, str] = {}
        # Uplinks that have settled on the pre-standard DCBX, and so run no PFC.
        self.cee: set[str] = set()
        self.vsan: str | None = None
        self.vsan_objects_rebuilding = 0
        self._volumes: dict[Login, tuple[str, ...]] = {}

    def boot(self) -> None:
        self.loaded, self.backup, self.ramdisk = dict(self.config.options), deepcopy(self.config), {}
        self.device.world.storage.restart(self.device.name, self.wanted_logins())

    def number(self, module: str, name: str, default: int) -> int:
        return int(values_in(self.loaded[module]).get(name, str(default)), 0)

    def pfc(self, nic: str) -> frozenset[int]:
        if nic in self.cee:
            return frozenset()
        if self.number(CORE, "dcbx", 2) in (1, 3) and (heard := self.device.heard_dcbx(nic)):
            return heard.pfc
        bitmap = self.number(CORE, "pfctx", 0)
        agreed = bitmap == self.number(CORE, "pfcrx", 0)
        return frozenset(priority for priority in range(8) if agreed and bitmap >> priority & 1)

    def rdma_devices(self) -> dict[str, str]:
        """Each one's uplink."""
        return {f"vmrdma{index}": nic for index, nic in enumerate(self.nics)}

    def free_adapter_name(self) -> str:
        taken = {each.name for each in self.config.iser.values()}
        taken |= {each.name for each in self.config.nvme.values()}
        return next(name for number in range(64, 128) if (name := f"vmhba{number}") not in taken)

    def nvme_login(self, nic: str, address: str, nqn: str) -> Login:
        return Login(protocol="nvme_rdma", initiator=self.nqn, address=address, name=nqn, port=nic)

    def wanted_logins(self) -> Iterator[Login]:
        for nic, iser in self.config.iser.items():
            for address, iqn in sorted(iser.targets) if iser.bound else ():
                yield Login(protocol="iser", initiator=iser.iqn, address=address, name=iqn, port=nic)
        for nic, nvme in self.config.nvme.items():
            yield from (self.nvme_login(nic, *each) for each in nvme.controllers.values())

    def logins(self) -> list[Login]:
        return self.device.world.storage.logins(self.device.name)

    def is_live(self, login: Login) -> bool:
        return self.device.world.storage.portal_of(self.device.name, login) is not None

    def adapter_of(self, login: Login) -> str:
        return (self.config.iser if login.protocol == "iser" else self.config.nvme)[login.port or ""].name

    def paths(self) -> Iterator[Path]:
        """A path that was once seen stays listed while its login is down."""
        for login in self.logins():
            if portal := self.device.world.storage.portal_of(self.device.name, login):
                self._volumes[login] = portal.volumes_for(login.initiator) or ()
            for volume in self._volumes.get(login, ()):
                scheme = "naa.6" if login.protocol == "iser" else "eui.0"
                disk = scheme + hashlib.sha256(volume.encode()).hexdigest()[:31]
                yield Path(self.adapter_of(login), disk, login, portal is not None)
