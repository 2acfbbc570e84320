"""An F-Series with a Linux and a Windows client on two planes of leaf, spine and leaf, each switch different."""

from dataclasses import dataclass

from lab.device import LabDevice
from lab.lab import Lab
from lab.platforms.fseries.device import FSeries, add_array

# Each side's host leaf, spine and array leaf, and the array's interface there.
# The array's leaves are platforms whose bytes are counted by priority.
_PLANES = {"a": (("sonic", "eos", "nxos"), "s1p1"), "b": (("cumulus", "onyx", "os10"), "s3p1")}


@dataclass(frozen=True, kw_only=True)
class MediaFabric:
    array: FSeries
    linux: LabDevice
    windows: LabDevice
    switches: tuple[LabDevice, ...]

    @property
    def devices(self) -> tuple[LabDevice, ...]:
        return (*self.switches, self.array, self.linux, self.windows)


def media_fabric(lab: Lab) -> MediaFabric:
    """Cabled, with every device as it left the factory."""
    array = add_array(lab, "f2100")
    linux = lab.add("linux", "render-01", stornext=True)
    windows = lab.add("windows", "edit-01", initiators=("starwind",))
    switches: list[LabDevice] = []
    for index, (side, (platforms, interface)) in enumerate(_PLANES.items()):
        names = (f"host-leaf-{side}", f"spine-{side}", f"array-leaf-{side}")
        host_leaf, spine, array_leaf = (lab.add(*each) for each in zip(platforms, names, strict=True))
        for number, host in enumerate((linux, windows)):
            lab.cable(host_leaf, host_leaf.data_ports[number], host, host.data_ports[index])
        for number, leaf in enumerate((host_leaf, array_leaf)):
            lab.cable(spine, spine.data_ports[number], leaf, leaf.data_ports[2])
        for number, controller in enumerate(("c1", "c2")):
            lab.cable(array_leaf, array_leaf.data_ports[number], array, f"{controller}:{interface}")
        switches += (host_leaf, spine, array_leaf)
    return MediaFabric(array=array, linux=linux, windows=windows, switches=tuple(switches))
