import pytest

from lossless.intent import Intent, Member, Network
from lossless.presets import PRESETS
from lossless.state import Port, Settings, State
from lossless.wanted import wanted_by_device


@pytest.mark.parametrize(
    ("kilobytes", "read", "expected"),
    [
        pytest.param(20, None, 81_976, id="too-small-to-replace-an-automatic-size"),
        pytest.param(300, None, 307_200, id="large-enough"),
        pytest.param(20, 30_720, 20_480, id="a-size-that-can-be-read"),
        pytest.param(None, None, None, id="not-asked-for"),
    ],
)
def test_a_least_headroom_never_undercuts_an_automatic_one(kilobytes, read, expected):
    profile = PRESETS["nvme_rdma"].replace(headroom_kilobytes=kilobytes)
    network = Network(name="A", profile=profile.name, members=(Member(device="sw", port="e1"),))
    port = Port(name="e1", speed_mbps=100_000, in_force=Settings(headroom_bytes=read))
    states = {"sw": State(platform="any", role="switch", ports=(port,))}
    wanted = wanted_by_device(Intent(profiles=(profile,), networks=(network,)), states)
    assert wanted["sw"]["e1"].headroom_bytes == expected
