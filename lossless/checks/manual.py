"""Writes docs/checks.md: `python -m lossless.checks.manual > docs/checks.md`."""

from lossless.checks.catalogue import GROUPS

_INTRODUCTION = """\
# Checks

<!-- Written by `python -m lossless.checks.manual > docs/checks.md`. -->

Dropless judges each network against its own profile, on its member ports and on every other port that its
traffic crosses. The portal, the preview of a change and `dropless diagnose` run the same checks.

| Outcome | Meaning |
|---|---|
| pass | The values were read and are right |
| fail | There is a finding, or a fault that another finding explains |
| not checked | A value that the check needs is unknown, or its device could not be read |
| not applicable | The design does not use it, or the device reports no such counter or hardware detail |

One cause gives one finding. A specific finding absorbs that setting's drift, and drops, pauses and
retransmissions are findings only while no cause is known. A critical finding means that storage loses
frames or a path. The checks under Counters are left out of a snapshot that has none, as in a preview.

Paths follow VLANs, LAGs, MLAG peer links, vNICs, direct cables and routed hops. Routing tables and spanning
tree are not read: traffic is taken to use every shortest path. A host's logins are compared with its
attachments: without one, a lost path shows only where the device reports its storage as degraded.
"""


def manual() -> str:
    sections = [
        f"## {group}\n\n| Code | Check | What it finds |\n|---|---|---|\n"
        + "".join(f"| `{check.code}` | {check.title} | {check.explanation} |\n" for check in checks)
        for group, checks in GROUPS.items()
    ]
    return "\n".join([_INTRODUCTION, *sections])


if __name__ == "__main__":
    print(manual(), end="")
