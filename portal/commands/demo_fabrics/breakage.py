"""The faults that a visitor can give the first fabric, each away from the five that it starts with."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Listener
from typing import Any

from lab.lab import Lab
from lab.platforms.nxos.device import NexusSwitch
from lab.wire import PortId


@dataclass(frozen=True, kw_only=True)
class Breakage:
    title: str
    device: str
    what: str
    # How the portal comes to know of it, and what a person does about it.
    noticed: str
    remedy: str
    # Asks the lab, since a change made through the portal may have mended it.
    present: Callable[[], bool]
    set: Callable[[bool], object]


def breakages(lab: Lab) -> dict[str, Breakage]:
    leaf_a, leaf_b, host = (lab.devices[name] for name in ("leaf-a", "leaf-b", "linux-02"))
    assert isinstance(leaf_a, NexusSwitch)
    receiver = PortId(host.name, host.data_ports[0])
    cable, drifting = PortId(leaf_b.name, "Ethernet1/1"), "Ethernet1/2"
    traffic, pfc_on = lab.world.traffic, "priority-flow-control mode on"
    return {
        "pause_storm": Breakage(
            title="Pause storm",
            device=host.name,
            what=f"The card in {host.name} stops taking traffic on {receiver.port}, and pauses without end.",
            noticed="Counters show it within a few polls. The finding names the source and its victims.",
            remedy="Reset the card",
            present=lambda: receiver in traffic.stuck,
            set=lambda on: lab.stick_receiver(host, receiver.port, stuck=on),
        ),
        "bad_cable": Breakage(
            title="Bad cable",
            device=leaf_b.name,
            what=f"The cable into {leaf_b.name} {cable.port} damages frames, and the switch passes them on.",
            noticed="Several ports count errors within a few polls. The finding names the one cable.",
            remedy="Replace the cable",
            present=lambda: cable in traffic.bad_cables,
            set=lambda on: lab.damage_cable(leaf_b, cable.port, damaged=on),
        ),
        "drift": Breakage(
            title="Drift",
            device=leaf_a.name,
            what=f"Somebody at the console of {leaf_a.name} turns PFC off on {drifting}.",
            noticed="Settings are read once a minute, or when you press Discover on the switch. "
            "Then use Plan a fix on the finding.",
            remedy="Undo it at the console",
            present=lambda: not leaf_a.port_view(drifting).pfc,
            set=lambda on: leaf_a.configure(f"interface {drifting}", f"no {pfc_on}" if on else pfc_on),
        ),
        "dead_switch": Breakage(
            title="Dead switch",
            device=leaf_b.name,
            what=f"{leaf_b.name} loses power, which leaves every host on side A alone.",
            noticed="Polls fail at once. Until it is back, a change that would disturb side A is refused.",
            remedy="Restore the power",
            present=lambda: leaf_b.name in lab.world.network.powered_off,
            set=lambda on: lab.kill(leaf_b, power_off=True) if on else lab.revive(leaf_b),
        ),
    }


@contextmanager
def offered(lab: Lab) -> Iterator[str]:
    """Gives the path of a socket, in a private folder, that `portal.demo_tour.lab_link` talks to."""
    with Listener(family="AF_UNIX") as listener:
        threading.Thread(target=_answer, args=[listener, lab], name="breakage", daemon=True).start()
        yield str(listener.address)


def _answer(listener: Listener, lab: Lab) -> None:
    known = breakages(lab)
    while True:
        try:
            connection = listener.accept()
        except OSError:
            return
        with connection, suppress(EOFError, ConnectionError):
            wanted = json.loads(connection.recv_bytes())
            for name, each in known.items():
                with lab.world.lock:
                    present = each.present()
                if wanted.get(name, present) != present:
                    each.set(not present)
            with lab.world.lock:
                described = {name: _described(each) for name, each in known.items()}
            connection.send_bytes(json.dumps(described).encode())


def _described(breakage: Breakage) -> dict[str, Any]:
    words = {name: value for name, value in vars(breakage).items() if isinstance(value, str)}
    return words | {"present": breakage.present()}
