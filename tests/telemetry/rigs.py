"""Two ways to feed telemetry: lab devices that are really polled, and states and counters written out."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from core.access import PORTAL
from inventory import discovery, intents
from inventory.models import Device, Fabric, Link, Port
from lab import scenarios
from lab.clock import ManualClock
from lossless.counters import Counters
from lossless.intent import Intent, Member, Network, Subnet
from lossless.presets import PRESETS
from telemetry import evaluator, health
from telemetry.meter import Meter
from telemetry.poller import Poller
from telemetry.recording import Recorder
from telemetry.watch import Polled, Target
from tests.lossless.fabrics import ref, two_sided
from tests.support import enrol, run_jobs

START = datetime(2027, 3, 1, tzinfo=UTC)
INTERVAL = 30


class WallClock(ManualClock):
    def now(self):
        return START + timedelta(seconds=self.seconds)


class Rig:
    def __init__(self, clock, name):
        self.clock = clock
        self.fabric = Fabric.objects.create(
            name=name, poll_interval_seconds=INTERVAL, read_interval_seconds=3600
        )

    def device(self, name):
        return self.fabric.devices.get(name=name)

    def port(self, place):
        device, name = ref(place)
        return Port.objects.get(device=self.device(device), name=name)

    def evaluate(self):
        self.fabric.refresh_from_db()
        evaluator.evaluate(self.fabric)

    def open(self):
        return sorted((each.code, each.place) for each in self.fabric.findings.open())

    def health(self):
        return health.of_fabrics([self.fabric])[self.fabric.pk]


class Written(Rig):
    """Hosts h1 and h2, each with p1 on sw-a and p2 on sw-b. Edit `design`, then call `read`."""

    def __init__(self, clock, name="Written"):
        super().__init__(clock, name)
        self.design = two_sided()
        self._totals = defaultdict(Counter)
        self._meters = defaultdict(Meter)
        self._recorder = Recorder()
        snapshot = self.design.snapshot()
        for device, state in snapshot.states.items():
            platform = "nxos" if state.role == "switch" else "linux"
            discovery.store(
                Device.objects.create(fabric=self.fabric, name=device, platform=platform), state, START
            )
        for link in snapshot.links:
            Link.objects.create(fabric=self.fabric, a=self.port(str(link.a)), b=self.port(str(link.b)))
        intents.revise(PORTAL, self.fabric, snapshot.intent)
        self.evaluate()

    def read(self, **options):
        for device, state in self.design.snapshot().states.items():
            discovery.store(self.device(device), state, timezone.now(), **options)
        self.evaluate()

    def poll(self, rises=None, *, seconds=INTERVAL, only=None, uptime=None, evaluate=True):
        """Let time pass, in which the given counters rise, by place, and the rest stay as they are."""
        self.clock.advance(seconds)
        for place, each in (rises or {}).items():
            self._totals[ref(place)].update(each)
        batch = []
        for device in self.fabric.devices.filter(name__in=only or self.design.devices):
            port_ids = dict(device.ports.values_list("name", "pk"))
            idle = dict.fromkeys(["rx_bytes", "tx_bytes", "crc_errors", "tx_drops.3"], 0)
            totals = {port: idle | self._totals[device.name, port] for port in port_ids}
            reading = self._meters[device.name].read(
                Counters(ports=totals, uptime_seconds=uptime),
                at=timezone.now(),
                tick=self.clock(),
                interval=INTERVAL,
                speeds_mbps={},
            )
            target = Target(
                device=device, state=None, port_ids=port_ids, speeds_mbps={}, interval=INTERVAL, login=()
            )
            batch.append(Polled(target=target, reading=reading))
        self._recorder.record(batch)
        if evaluate:
            self.evaluate()


class Live(Rig):
    """A Nexus, a Linux host h1 and a Windows host h2, reached through their drivers."""

    def __init__(self, clock, lab, hosts=("linux", "windows")):
        super().__init__(clock, "Live")
        self.lab = lab
        built = scenarios.single_sided(lab, "nxos", hosts, lossless=scenarios.DEMO_DESIGN)
        [self.side] = built.sides
        enrol(self.fabric, built.devices)
        profile = PRESETS["s2d"]
        network = Network(
            name="A",
            profile=profile.name,
            subnets=[Subnet(cidr=self.side.subnet, vlan=self.side.vlan)],
            members=[Member(device=each.device, port=each.port) for each in self.side.members],
        )
        intents.revise(PORTAL, self.fabric, Intent(profiles=(profile,), networks=(network,)))
        run_jobs()
        self.poller = Poller(clock=clock)

    def poll(self, seconds=INTERVAL):
        """One turn of every device, on this thread. Returns the error of each that was tried, by name."""
        self.clock.advance(seconds)
        self.poller.refresh()
        turns = [polled for watch in self.poller.watches.values() if (polled := watch.take_turn())]
        for polled in turns:
            self.poller.deliver(polled)
        self.poller.store()
        return {polled.target.device.name: polled.error for polled in turns}

    def close(self):
        for watch in self.poller.watches.values():
            watch.disconnect()
