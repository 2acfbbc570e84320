"""Plans attachments: multipathing first, then iSCSI logins, or the operator's part for NVMe."""

from collections.abc import Sequence

from drivers.platforms.windows.cmdlets import Declined, edit, literal
from drivers.platforms.windows.read_storage import (
    CLAIMS_ISCSI,
    PATH_VERIFICATION,
    STARWIND,
    STARWIND_LIMIT,
    Initiator,
)
from lossless.goals import Goal, WantedAttachment, WantedLogin
from lossless.state import State
from lossless.steps import DevicePlan, Edit, Impact, Limit, Step, StorageEffect
from lossless.storage import PROTOCOL_LABELS, Login, Storage, is_nvme

_TURN_ON = {
    PATH_VERIFICATION: edit(
        "Set-MPIOSetting -NewPathVerificationState Enabled",
        "Set-MPIOSetting -NewPathVerificationState Disabled",
    ),
    CLAIMS_ISCSI: edit(
        "Enable-MSDSMAutomaticClaim -BusType iSCSI -Confirm:$false",
        "Disable-MSDSMAutomaticClaim -BusType iSCSI -Confirm:$false",
    ),
}


def plan(state: State, goal: Goal) -> DevicePlan:
    if not goal.attachments:
        return DevicePlan()
    try:
        return _Planner(state).plan(goal.attachments)
    except Declined as reason:
        return DevicePlan(refusals=(str(reason),))


class _Planner:
    def __init__(self, state: State) -> None:
        if state.storage is None or state.storage.protocols is None:
            raise Declined("The host's initiators could not be read. Put that right first.")
        self.storage = state.storage
        self.ports = state.port_by_name
        self.portals = set(Initiator.model_validate(state.native["initiator"]).portals)
        self.steps: list[Step] = []
        self.limits: list[Limit] = []

    def plan(self, wanted: Sequence[WantedAttachment]) -> DevicePlan:
        for protocol in (each.attachment.protocol for each in wanted):
            if reason := self.storage.unavailable.get(protocol):
                raise Declined(f"{PROTOCOL_LABELS[protocol]} cannot be used. {reason}")
        iscsi = [each for each in wanted if not is_nvme(each.attachment.protocol)]
        self._set_multipathing([PATH_VERIFICATION, CLAIMS_ISCSI] if iscsi else [PATH_VERIFICATION])
        for each in iscsi:
            self._connect(each)
        nvme = [each for each in wanted if each not in iscsi and each.logins]
        for each in nvme:
            self._leave_to_operator(each)
        if any(each.is_new for each in nvme):
            self.steps.append(
                Step(
                    title="Restart the host, so that MPIO takes the new disks",
                    kind="reboot",
                    instructions="Move its work elsewhere, restart it, and check that each volume shows once.",
                    impact=Impact.REBOOT,
                    ports=tuple(sorted({login.port for each in wanted for login in each.logins})),
                    after_networks=True,
                    can_read_back=False,
                )
            )
        return DevicePlan(steps=tuple(self.steps), limits=tuple(dict.fromkeys(self.limits)))

    def _set_multipathing(self, labels: Sequence[str]) -> None:
        details = self.storage.details
        if unread := [label for label in labels if label not in details]:
            raise Declined(f"This could not be read, so paths might not fail over: {unread[0]}.")
        off = [label for label in labels if details[label] == "off"]
        step = Step(
            title="Set up multipath I/O",
            edits=tuple(_TURN_ON[label] for label in off),
            instructions="Path verification may need the host's next restart to take effect.",
        )
        self._add(step, self.storage.replace(details=details | dict.fromkeys(off, "on")))

    def _connect(self, wanted: WantedAttachment) -> None:
        if self.storage.logins is None:
            raise Declined("The host's logins could not be read, so new ones could not be checked or undone.")
        held = {login.address: login for login in self.storage.logins}
        edits = []
        for login in wanted.logins:
            if own := held.get(login.address):
                if not own.survives_reboot:
                    register = "Register-IscsiSession {} -IsMultipathEnabled $true"
                    edits.append(edit(_on_sessions(login, register), _on_sessions(login, _UNREGISTER)))
                    held[login.address] = own.replace(survives_reboot=True)
            elif self.ports[login.port].link_up is False:
                self._limit(login, "Login", "The port has no link, so its paths are not connected.")
            else:
                edits += self._log_in(login)
                held[login.address] = Login(
                    protocol="iscsi", address=login.address, live=True, survives_reboot=True
                )
        step = Step(title=f"Connect to {wanted.attachment.target} over iSCSI", edits=tuple(edits))
        self._add(step, self.storage.replace(logins=tuple(held[address] for address in sorted(held))))

    def _log_in(self, login: WantedLogin) -> list[Edit]:
        ends = f"-TargetPortalAddress {literal(login.address)}"
        ends += f" -InitiatorPortalAddress {literal(login.source_address)}"
        edits = []
        if login.address not in self.portals:
            self.portals.add(login.address)
            edits.append(
                edit(f"New-IscsiTargetPortal {ends}", f"Remove-IscsiTargetPortal {ends} -Confirm:$false")
            )
        connect = (
            f"Connect-IscsiTarget -NodeAddress {_target(login)} {ends}"
            " -IsMultipathEnabled $true -IsPersistent $true"
        )
        disconnect = "Disconnect-IscsiTarget -NodeAddress $_.TargetNodeAddress {} -Confirm:$false"
        return [
            *edits,
            Edit(do=(connect,), undo=(_on_sessions(login, _UNREGISTER), _on_sessions(login, disconnect))),
        ]

    def _leave_to_operator(self, wanted: WantedAttachment) -> None:
        """The initiator's command line is not published, so nothing of it is sent or read."""
        attachment, first = wanted.attachment, wanted.logins[0]
        self._limit(first, STARWIND, f"{STARWIND_LIMIT} Its paths cannot be read, so they are not watched.")
        if attachment.io_queues:
            self._limit(first, "I/O queues", f"Set them in the {STARWIND}.")
        if attachment.stornext:
            self._limit(first, "StorNext cvpaths", "Dropless manages this file on Linux only.")
        if not wanted.is_new:
            return
        paths = "; ".join(
            f"{login.address} from {login.source_address}"
            + (f", subsystem {login.target_name}" if login.target_name else "")
            for login in wanted.logins
        )
        self.steps.append(
            Step(
                title=f"Connect to {attachment.target} over {PROTOCOL_LABELS[attachment.protocol]}",
                kind="manual",
                instructions=f"With StarWind's StarNVMeoF_Ctrl.exe, connect each of these paths: {paths}. "
                "Then have MPIO claim the new disks, with New-MSDSMSupportedHW and their vendor and "
                "product IDs.",
                after_networks=True,
                can_read_back=False,
            )
        )

    def _limit(self, login: WantedLogin, setting: str, reason: str) -> None:
        self.limits.append(Limit(port=login.port, setting=setting, reason=reason))

    def _add(self, step: Step, after: Storage) -> None:
        if step.edits:
            effect = StorageEffect(before=self.storage, after=after)
            self.steps.append(step.replace(storage_effect=effect, after_networks=True))
            self.storage = after


_UNREGISTER = "Unregister-IscsiSession {}"


def _target(login: WantedLogin) -> str:
    if login.target_name is None:
        raise Declined(f"The IQN of {login.target} at {login.address} is unknown. Read the target again.")
    return literal(login.target_name)


def _on_sessions(login: WantedLogin, call: str) -> str:
    """Windows names a session only when it is made, so the line has to find it by its two ends."""
    return (
        f"Get-IscsiConnection | Where-Object TargetAddress -eq {literal(login.address)}"
        " | ForEach-Object { Get-IscsiSession -IscsiConnection $_ }"
        f" | Where-Object TargetNodeAddress -eq {_target(login)}"
        f" | ForEach-Object {{ {call.format('-SessionIdentifier $_.SessionIdentifier')} }}"
    )
