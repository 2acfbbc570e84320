"""The fault matrix on an array that cannot be read back: its attached hosts move from priority 3 to 4."""

import pytest

from inventory import intents
from tests.provisioning import test_fault_matrix as matrix
from tests.provisioning.attaching import PORTALS, ArraySite, Built, risks
from tests.provisioning.rehearsal import Rehearsal

# Nothing shows whether a line that keeps the address and the transport took effect.
FAULTS = [fault for fault in matrix.OUTCOMES if fault is not matrix.accepted_but_ignored]
# Nor whether one whose reply was lost ran, so resuming sends it again, which Quantum allows.
ONLY_UNDONE = (matrix.dropped_after_it_ran, matrix.worker_death)
IN_THE_MATRIX = {
    "Changed. Not all of it could be read back": "Changed.",
    "Restored, as far as can be read": "Restored.",
}


class UnverifiedSite(ArraySite):
    """Requires that success is never claimed outright, then words it as the matrix expects."""

    def get(self, change):
        change = super().get(change)
        assert change["status"] != "applied"
        change["devices"] = [each for each in change["devices"] if "it accepted" not in each["condition"]]
        for device in change["devices"]:
            said = device["condition"]
            device["condition"] = next((v for k, v in IN_THE_MATRIX.items() if said.startswith(k)), said)
        return change | {"status": change["status"].removesuffix("_unverified")}

    def do(self, change, verb, **body):
        return super().do(change, verb, **({"acknowledge": risks(change)} if verb == "approve" else body))


class ArrayRehearsal(Rehearsal):
    expected_risks = ["no_read_back"]

    def proposal(self):
        document = intents.current(self.site.fabric).model_dump(mode="json")
        document["profiles"][0]["classes"][0]["priority"] = 4
        return document


@pytest.fixture
def site(lab, transactional_db):
    return UnverifiedSite(lab, Built(lab))


@pytest.mark.parametrize("every_step", [False, pytest.param(True, marks=pytest.mark.full)])
def test_each_fault(site, monkeypatch, every_step):
    assert site.attach()["status"] == "applied"
    rehearsal = ArrayRehearsal(site, "fseries")
    numbers = rehearsal.step_numbers
    assert len(numbers) == 4
    for index, fault in enumerate(FAULTS):
        for number in numbers if every_step else numbers[:1]:
            verb = "undo" if fault in ONLY_UNDONE else ("undo", "resume")[(index + number) % 2]
            matrix.strike(rehearsal, monkeypatch, {number: fault}, verb)
    assert site.lab.live_paths(site.built.hosts[0]) == PORTALS


def test_a_first_line_that_is_ignored_stops_the_change_before_the_next_port(site):
    site.built.array.faults.ignore()
    change = site.attach()
    assert change["status"] == "partly_applied"
    assert "array has no active portal on 192.0.2.81" in change["message"]
    assert ([each.outcome for each in site.built.array.writes], site.built.array.interfaces) == (
        ["ignored"],
        {},
    )
