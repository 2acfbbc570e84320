"""Plans attachments: a step that connects each one's paths, and a step that has them made again at boot."""

from collections.abc import Mapping, Sequence

from drivers.drafting import Refusal
from drivers.platforms.linux import boot, initiator, login_boot, stornext
from drivers.platforms.linux import storage_commands as commands
from drivers.platforms.linux.initiator import Initiator, policy_label, timeout_label
from drivers.platforms.linux.model import BootFiles, Host, Saved
from drivers.platforms.linux.planning import NO_SYSTEMD, NOT_READ
from lossless.goals import Goal, WantedLogin
from lossless.intent import Attachment
from lossless.state import State
from lossless.steps import DevicePlan, Edit, Limit, Step, StorageEffect
from lossless.storage import PROTOCOL_LABELS, Login, Storage, is_nvme

# Thirty days stands for "for ever", because nvme-cli 1.x takes -1 to mean its default of ten minutes.
LONGEST_TIMEOUT_SECONDS = 2_592_000
_ONE_PATH, _ALL_PATHS = "numa", "round-robin"


def plan(state: State, goal: Goal) -> DevicePlan:
    if not goal.attachments:
        return DevicePlan()
    if "initiator" not in state.native or state.storage is None:
        return DevicePlan(refusals=(NOT_READ,))
    planner = _Planner(state, state.storage)
    try:
        usable = [
            (each.attachment, planner.usable(each.attachment, each.logins)) for each in goal.attachments
        ]
        for plan_part in (planner.filter_disks, planner.connect, planner.save):
            for attachment, logins in usable:
                if logins:
                    plan_part(attachment, logins)
    except Refusal as refusal:
        return DevicePlan(refusals=(str(refusal),))
    return DevicePlan(steps=tuple(planner.steps), limits=tuple(dict.fromkeys(planner.limits)))


class _Planner:
    """Its steps name no ports: they disturb none, and must not wait for the health that they restore."""

    def __init__(self, state: State, storage: Storage) -> None:
        self.steps: list[Step] = []
        self.limits: list[Limit] = []
        self._ports = state.port_by_name
        self._host = Host.model_validate(state.native["host"])
        self._saved = Saved.model_validate(state.native["saved"])
        self._own = Initiator.model_validate(state.native["initiator"])
        self._storage = storage

    def usable(self, attachment: Attachment, logins: Sequence[WantedLogin]) -> list[WantedLogin]:
        label = PROTOCOL_LABELS[attachment.protocol]
        if reason := self._storage.unavailable.get(attachment.protocol):
            raise Refusal(f"{label} cannot be used. {reason}")
        if self._storage.logins is None:
            raise Refusal("The host's logins could not be read, so new ones could not be checked or undone.")
        usable = []
        for login in logins:
            other = self._own.nodes.get(login.address, login.protocol)
            if not is_nvme(login.protocol) and other != login.protocol:
                raise Refusal(
                    f"open-iscsi reaches {login.address} over {PROTOCOL_LABELS[other]}. Log out and delete "
                    f"that record before attaching over {label}."
                )
            if self._ports[login.port].link_up is False and not self._held(login):
                self._limit(login, "Login", "The port has no link, so its paths are not connected.")
            else:
                usable.append(login)
        return usable

    def filter_disks(self, attachment: Attachment, logins: Sequence[WantedLogin]) -> None:
        if not attachment.stornext or not is_nvme(attachment.protocol):
            return
        try:
            change = stornext.listing_nvme(self._own.cvpaths)
        except Refusal as reason:
            self._limit(logins[0], "StorNext cvpaths", str(reason))
            return
        if change:
            edit, self._own.cvpaths = change
            self._add(
                Step(
                    title="List the NVMe disks for StorNext",
                    edits=(edit,),
                    instructions="StorNext reads this file when it next scans for disks.",
                    after_networks=True,
                ),
                details=stornext.details(self._own.cvpaths),
            )

    def connect(self, attachment: Attachment, logins: Sequence[WantedLogin]) -> None:
        """A login that is down but still held is being retried already."""
        missing = [login for login in logins if not self._held(login)]
        details: dict[str, str] = {}
        if is_nvme(attachment.protocol):
            edits = self._spread(logins, details)
            for login in logins:
                edits += self._lengthen_timeout(attachment, login, details)
            edits += (
                Edit(do=(_connect(attachment, login),), undo=(commands.nvme_disconnect(login),))
                for login in missing
            )
        else:
            edits = [edit for login in missing for edit in self._log_in(attachment, login)]
            if not self._own.multipath_tools:
                self._limit(logins[0], "Multipath", "Install multipath-tools, or each path shows as a disk.")
        made = [
            Login(
                protocol=login.protocol,
                address=login.address,
                live=True,
                survives_reboot=initiator.restores(self._saved, login.protocol, login.address)
                or (not is_nvme(login.protocol) and login.address in self._own.automatic),
            )
            for login in missing
        ]
        title = f"Connect to {attachment.target} over {PROTOCOL_LABELS[attachment.protocol]}"
        self._add(Step(title=title, edits=tuple(edits), after_networks=True), logins=made, details=details)

    def save(self, attachment: Attachment, logins: Sequence[WantedLogin]) -> None:
        if not self._saved.systemd:
            self._limit(logins[0], "save", NO_SYSTEMD)
            return
        edits, lasting = [], []
        for login in logins:
            name, held = login_boot.name_of(login.protocol, login.address), self._held(login)
            files = self._saved.logins.get(name, BootFiles())
            if files.foreign:
                raise Refusal(boot.edited_by_hand(name))
            if held and (files.enabled or not held.survives_reboot):
                script = login_boot.script(_connect(attachment, login))
                edits += boot.save_edits(
                    name, files, script, login_boot.unit(name, self._host.top(login.port))
                )
                lasting.append(held.replace(survives_reboot=True))
        title = f"Connect to {attachment.target} at boot"
        self._add(Step(title=title, kind="save", edits=tuple(edits)), logins=lasting)

    def _log_in(self, attachment: Attachment, login: WantedLogin) -> list[Edit]:
        session = Edit(do=(_connect(attachment, login),), undo=(commands.on_node(login, "--logout"),))
        if login.address in self._own.nodes:
            return [session]
        return [Edit(do=(commands.add_node(login),), undo=(commands.on_node(login, "-o delete"),)), session]

    def _lengthen_timeout(
        self, attachment: Attachment, login: WantedLogin, details: dict[str, str]
    ) -> list[Edit]:
        """Kernels before 5.10 do not show the timeout, and keep it until the next connection."""
        old, new = self._storage.details.get(timeout_label(login.address), ""), _timeout(attachment)
        never = old == "off"
        if (
            not (never or old.isdecimal())
            or old == str(new)
            or (never and not attachment.loss_timeout_seconds)
        ):
            return []
        details[timeout_label(login.address)] = str(new)
        undo = commands.loss_timeout(login, -1 if never else int(old))
        return [Edit(do=(commands.loss_timeout(login, new),), undo=(undo,))]

    def _spread(self, logins: Sequence[WantedLogin], details: dict[str, str]) -> list[Edit]:
        """The kernel's default uses one path at a time. Any other policy was somebody's choice, and stays."""
        if not self._own.native_multipath:
            reason = (
                "Native NVMe multipath is off, so each path shows as a disk. Boot with nvme_core.multipath=Y."
            )
            self._limit(logins[0], "Multipath", reason)
            return []
        narrow = [
            each for each in logins if self._storage.details.get(policy_label(each.address)) == _ONE_PATH
        ]
        details |= {policy_label(login.address): _ALL_PATHS for login in narrow}
        # One edit, since several paths share a subsystem.
        do = "\n".join(commands.swap_policy(login, _ONE_PATH, _ALL_PATHS) for login in narrow)
        undo = "\n".join(commands.swap_policy(login, _ALL_PATHS, _ONE_PATH) for login in narrow)
        return [Edit(do=(do,), undo=(undo,))] if narrow else []

    def _held(self, wanted: WantedLogin) -> Login | None:
        return next((each for each in self._storage.logins or () if _path(each) == _path(wanted)), None)

    def _limit(self, login: WantedLogin, setting: str, reason: str) -> None:
        self.limits.append(Limit(port=login.port, setting=setting, reason=reason))

    def _add(
        self, step: Step, *, logins: Sequence[Login] = (), details: Mapping[str, str] | None = None
    ) -> None:
        if step.edits:
            before = self._storage
            by_path = {_path(each): each for each in (*(before.logins or ()), *logins)}
            self._storage = before.replace(
                logins=tuple(by_path[path] for path in sorted(by_path)),
                details={**before.details, **(details or {})},
            )
            self.steps.append(step.replace(storage_effect=StorageEffect(before=before, after=self._storage)))


def _path(login: Login | WantedLogin) -> tuple[str, str]:
    return login.protocol, login.address


def _timeout(attachment: Attachment) -> int:
    return attachment.loss_timeout_seconds or LONGEST_TIMEOUT_SECONDS


def _connect(attachment: Attachment, login: WantedLogin) -> str:
    if not is_nvme(login.protocol):
        return f"modprobe {commands.MODULES[login.protocol]} && {commands.on_node(login, '--login')}"
    connect = commands.nvme_connect(login, attachment.io_queues, _timeout(attachment))
    return f"{connect}\n{commands.swap_policy(login, _ONE_PATH, _ALL_PATHS)}"
