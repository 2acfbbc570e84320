from lab.faults import Rejected
from lab.platforms.cisco_smb.session import UNRECOGNIZED, SmallBusinessSession
from lab.platforms.cisco_smb.switch import Switch
from lab.session import Account


class SmallBusinessSwitch(Switch):
    def open_session(self, account: Account) -> SmallBusinessSession:
        return SmallBusinessSession(self, account)

    def rejection(self, line: str) -> Rejected:
        return Rejected(UNRECOGNIZED)
