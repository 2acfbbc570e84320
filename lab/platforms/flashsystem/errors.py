"""The array's refusals. IBM publishes no code for a refused address or MTU, so those get a general one."""

from lab.faults import Rejected

_MESSAGES = {
    5701: "No object ID was specified.",
    5707: "Required parameters are missing.",
    5709: "[{}] is not a supported parameter.",
    5711: "[{}] is not valid data.",
    5753: "The specified object does not exist or is not a suitable candidate.",
    5754: "The specified object does not exist, or the name supplied does not meet the naming rules.",
    5786: "The action failed because the cluster is not in a stable state.",
    5871: "The action failed because one or more of the configured port names is in a mapping.",
    6035: "The action failed as the object already exists.",
    6071: "The VDisk-to-host mapping was not created because the VDisk is already mapped to a host.",
    6253: "The task has failed because the user's role is not authorized to submit the command.",
    6527: "The name that you have entered is not valid.",
    6578: "The command has failed because the iSCSI name is already assigned or is not valid.",
    7205: "The command failed because it is not supported.",
}


def refusal(code: int, word: str = "") -> Rejected:
    return Rejected(f"CMMVC{code}E {_MESSAGES[code].format(word)}\n")
