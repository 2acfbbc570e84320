import pytest

from benchmarks import estate
from core.access import PORTAL
from core.models import Job
from inventory import devices, intents, ports, states
from inventory.models import CurrentState, Device, Port


@pytest.fixture
def built(db):
    return estate.build(10)


def test_adding_a_device_does_not_parse_the_intent_again_but_renaming_a_member_shows(built):
    before = intents.current(built)
    devices.save(PORTAL, Device(), {"fabric": built, "name": "another", "platform": "linux"})
    assert intents.current(built) is before

    devices.save(PORTAL, built.devices.get(name="host-0001"), {"name": "renamed"})
    assert intents.current(built) == before.with_devices(
        {name: name for name in states.states_of(built)} | {"host-0001": "renamed"}
    )


def test_kept_states_are_as_stored_and_a_copy_leaves_them_alone(built):
    kept = states.states_of(built)
    assert kept == {row.device.name: row.state for row in CurrentState.objects.all()}
    first, second = kept["host-0001"].ports[:2]
    assert first.replace(name="other").model_fields_set is second.model_fields_set
    assert first.in_force is kept["host-0002"].ports[0].in_force
    assert first.replace(name="other") == first.model_copy(update={"name": "other"})
    assert (first.replace(name="other").name, first.name, second.name) == ("other", "ens1f0", "ens1f1")
    assert kept["host-0001"].model_dump_json() == CurrentState.objects.get(device__name="host-0001").text


def test_entering_a_port_checks_nothing_and_adding_a_device_checks_only_that(built):
    ports.save(PORTAL, Port(), {"device": built.devices.first(), "name": "spare"})
    assert not Job.objects.exists()
    devices.save(PORTAL, Device(), {"fabric": built, "name": "another", "platform": "linux"})
    assert list(Job.objects.values_list("kind", flat=True)) == ["evaluate_added"]
