"""How a switch port that joins a network differs from those that are in it already."""

from collections.abc import Iterator

from lossless.compare import same_value
from lossless.intent import Intent
from lossless.snapshot import Snapshot
from lossless.state import Settings
from lossless.topology import Topology
from lossless.values import PortRef, known
from lossless.wording import SETTING_LABELS, describe


def unlike_siblings(now: Snapshot, proposed: Intent, result: Snapshot) -> Iterator[str]:
    """A port that was used before may keep settings of which the profile says nothing."""
    former = {network.name: {member.ref for member in network.members} for network in now.intent.networks}
    before, after = Topology(now), Topology(result)

    def faces_an_end(ref: PortRef) -> bool:
        return ref.device not in before.ends and before.far_end.get(ref, ref).device in before.ends

    for network in proposed.networks:
        old = former.get(network.name, set())
        for ref in (member.ref for member in network.members if member.ref not in old):
            siblings = [
                before.settings(each) for each in old if each.device == ref.device and faces_an_end(each)
            ]
            if not siblings or not faces_an_end(ref):
                continue
            corrected: list[str] = []
            kept: list[str] = []
            for name in Settings.model_fields:
                usual, own = (known(getattr(each, name)) for each in (siblings[0], before.settings(ref)))
                agreed = all(same_value(name, usual, getattr(each, name)) for each in siblings)
                if agreed and usual is not None and own is not None and not same_value(name, usual, own):
                    left = getattr(after.settings(ref), name)
                    told, value = (corrected, own) if same_value(name, usual, left) else (kept, left)
                    told.append(
                        f"{SETTING_LABELS[name]} is {describe(name, value)}, not {describe(name, usual)}"
                    )
            others = f"the other ports of {network.name}"
            if corrected:
                yield f"{ref} differs from {others}, and the plan corrects it: {'; '.join(corrected)}."
            if kept:
                yield f"{ref} will still differ from {others}, perhaps from an earlier use: {'; '.join(kept)}."
