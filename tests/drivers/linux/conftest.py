import pytest

from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.wanted import wanted_for


@pytest.fixture
def add_host(lab):
    """A host with both ports cabled to a factory switch."""

    def add_host(name="h1", **options):
        host, switch = lab.add("linux", name, **options), lab.add("nxos", f"sw-{name}")
        for near, far in zip(host.data_ports, switch.data_ports, strict=False):
            lab.cable(host, near, switch, far)
        return host

    return add_host


@pytest.fixture(scope="session")
def want():
    def want(preset, vlan=None, **changes):
        subnets = [Subnet(vlan=vlan)] if vlan else []
        return wanted_for(PRESETS[preset].replace(**changes), subnets, switch=False)

    return want


@pytest.fixture
def with_sections(connect, replay):
    """A channel to a lab host on which some commands give other output, as (text, status)."""

    def with_sections(host, replaced):
        run = connect(host).channel.run

        def answer(script, **options):
            extra = "".join(
                f"@@dropless begin {key}\n{text}\n@@dropless status {status}\n"
                for key, (text, status) in replaced.items()
            )
            return run(script, **options).text.replace("@@dropless end", f"{extra}@@dropless end")

        return replay(answer)

    return with_sections
