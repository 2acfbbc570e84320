"""iSER and NVMe/RDMA: an adapter on each uplink, its binding, its logins, and round robin."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from drivers.drafting import Refusal
from drivers.platforms.esxi import lookups, read_storage
from drivers.platforms.esxi.draft import Draft, esxcli
from drivers.platforms.esxi.model import ROUND_ROBIN, IserAdapter
from lossless.goals import WantedAttachment, WantedLogin
from lossless.steps import Evidence, Step, StorageEffect
from lossless.storage import PROTOCOL_LABELS, Login, Storage

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.:_-]{0,222}")
_STATIC = "iscsi adapter discovery statictarget"


class StoragePlanner:
    def __init__(self, draft: Draft) -> None:
        if draft.state.storage is None or draft.state.storage.logins is None:
            raise Refusal(
                f"Its storage adapters could not be read. {' '.join(draft.state.problems[:3])}".strip()
            )
        self._draft, self._host = draft, draft.host
        self._storage, self._logins = draft.state.storage, list(draft.state.storage.logins)

    def attach(self, wanted: WantedAttachment) -> None:
        attachment, draft = wanted.attachment, self._draft
        held = {each.address: each for each in self._logins if each.protocol == attachment.protocol}
        missing = [each for each in wanted.logins if each.address not in held]
        if missing and attachment.protocol in self._storage.unavailable:
            raise Refusal(self._storage.unavailable[attachment.protocol])
        for each in wanted.logins:
            if each.address in held and not held[each.address].live:
                draft.limit(each.port, "Paths", f"It knows {each.address} already. Rescan once that answers.")
        for setting, asked in (
            ("I/O queues", attachment.io_queues),
            ("Retrying", attachment.loss_timeout_seconds),
        ):
            if asked and missing:
                draft.limit(missing[0].port, setting, "ESXi keeps its own value.")
        live = [each for each in wanted.logins if each.address in held and held[each.address].live]
        # A volume that this change maps shows up in mid-run, so its disk's commands cannot be previewed.
        if wanted.is_new and attachment.volumes and live:
            draft.limit(
                live[0].port, "Path policy", "Once the volumes are mapped, plan again to use every path."
            )
        else:
            self._balance(wanted)
        for login in missing:
            self._connect(login)

    def _balance(self, wanted: WantedAttachment) -> None:
        targets = {each.target_name for each in wanted.logins}
        with self._step(f"Use every path to {wanted.attachment.target}", ()):
            for name, disk in sorted(self._host.disks.items()):
                if not targets.isdisjoint(disk.targets):
                    do, undo = (
                        esxcli("storage nmp device set", d=name, P=each)
                        for each in (ROUND_ROBIN, disk.policy)
                    )
                    self._draft.edit(do, undo)
                    del self._host.disks[name]

    def _connect(self, login: WantedLogin) -> None:
        nic, label = login.port, PROTOCOL_LABELS[login.protocol]
        if nic not in self._host.nics:
            raise Refusal(
                f"{nic} can use several uplinks, which {label} cannot. Leave it one, and use that port."
            )
        device = self._host.nics[nic].rdma_device
        if device is None:
            raise Refusal(f"{nic} has no RDMA device, which {label} needs.")
        if login.target_name and not _NAME.fullmatch(login.target_name):
            raise Refusal(f"{login.target} has a name that is no IQN or NQN: {login.target_name[:80]!r}.")
        with self._step(f"Prepare {nic} for {label}", [nic]):
            if login.protocol == "iser":
                self._prepare_iser(login, device)
            elif nic not in self._host.nvme:
                do, undo = (
                    esxcli(f"nvme fabrics {verb}", p="RDMA", d=device) for verb in ("enable", "disable")
                )
                self._draft.edit(do, undo)
                self._host.nvme.append(nic)
        title, before = f"Log in to {login.target} at {login.address}", self._now()
        with self._step(title, [nic]):
            self._logins.append(Login(protocol=login.protocol, address=login.address, live=True))
            if login.target_name:
                log_in = self._log_in_iser if login.protocol == "iser" else self._log_in_nvme
                log_in(login, login.target_name)
        if not login.target_name:
            self._draft.steps.append(
                Step(
                    title=title,
                    kind="manual",
                    instructions=f"{login.target} does not tell its name. In the vSphere Client, have the "
                    f"{label} adapter of {nic} discover {login.address}, and connect what it finds.",
                    ports=(nic,),
                    storage_effect=StorageEffect(before=before, after=self._now()),
                    after_networks=True,
                )
            )

    def _prepare_iser(self, login: WantedLogin, device: str) -> None:
        host, nic, iqn = self._host, login.port, self._storage.iqn
        if iqn is None:
            raise Refusal("It has no host name of its own, from which its IQN is made. Name it first.")
        switch = host.switch_of(nic)
        if switch and len(host.switches[switch].uplinks) > 1 and nic not in host.iser:
            raise Refusal(f"iSER needs a switch with one uplink, and {switch} has more than {nic}.")
        vmk = next((name for name in host.vmks_of(nic) if _holds(host.vmks[name].cidr, login)), None)
        if vmk is None:
            raise Refusal(f"No VMkernel adapter on {nic} has {login.source_address}.")
        adapter = lookups.iser_adapter(nic)

        def naming(name: str) -> str:
            return esxcli("iscsi adapter set", A=adapter, n=name)

        if nic not in host.iser:
            add, delete = (esxcli(f"rdma iser {verb}", d=device) for verb in ("add", "delete"))
            self._draft.edit(add, delete, then=naming(iqn))
            host.iser[nic] = IserAdapter(iqn=iqn)
        iser = host.iser[nic]
        if iser.iqn != iqn:
            if iser.bound:
                raise Refusal(
                    f"The iSER adapter on {nic} is in use as {iser.iqn}, but {login.target} would know the host "
                    f"as {iqn}. Give its adapters one name, or connect this one by hand."
                )
            self._draft.edit(naming(iqn), naming(iser.iqn))
            iser.iqn = iqn
        if vmk not in iser.bound:
            do, undo = (esxcli(f"iscsi networkportal {verb}", A=adapter, n=vmk) for verb in ("add", "remove"))
            self._draft.edit(do, undo)
            iser.bound.append(vmk)

    def _log_in_iser(self, login: WantedLogin, iqn: str) -> None:
        adapter = lookups.iser_adapter(login.port)
        rescan = esxcli("storage core adapter rescan", A=adapter)
        add, remove = (
            esxcli(f"{_STATIC} {verb}", A=adapter, a=f"{login.address}:3260", n=iqn) + f" && {rescan}"
            for verb in ("add", "remove")
        )
        # The disks that were there before have a step of their own, which can be undone.
        balance = esxcli("storage nmp device set", d=lookups.new_disks(iqn), P=ROUND_ROBIN)
        self._draft.edit(add, remove, then=balance)

    def _log_in_nvme(self, login: WantedLogin, nqn: str) -> None:
        adapter = lookups.nvme_adapter(login.port)
        self._draft.edit(
            esxcli("nvme fabrics connect", a=adapter, i=login.address, p=4420, s=nqn),
            esxcli("nvme fabrics disconnect", a=adapter, n=lookups.controller(login.address)),
        )

    def _now(self) -> Storage:
        return self._storage.replace(logins=tuple(self._logins), details=read_storage.details(self._host))

    @contextmanager
    def _step(self, title: str, ports: Iterable[str]) -> Iterator[None]:
        steps, count, before = self._draft.steps, len(self._draft.steps), self._now()
        with self._draft.step(title, ports, Evidence.UNCONFIRMED):
            yield
        if len(steps) > count:
            effect = StorageEffect(before=before, after=self._now())
            steps[-1] = steps[-1].replace(storage_effect=effect, after_networks=True)


def _holds(cidr: str | None, login: WantedLogin) -> bool:
    return (cidr or "").startswith(f"{login.source_address}/")
