"""Starts pause storms, and times their alerts' arrival at a webhook on loopback."""

import math
import random
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.rig.estate import Estate
from core.access import Actor
from telemetry.alerts import destinations
from telemetry.models import Destination

# When each message came, and its text.
Alerts = list[tuple[float, str]]
SECONDS_APART = 50


@contextmanager
def receiving_alerts(admin: Actor) -> Iterator[Alerts]:
    alerts: Alerts = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            alerts.append((time.monotonic(), self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        webhook = {"url": f"http://127.0.0.1:{server.server_port}/", "secret": secrets.token_hex()}
        destinations.save(admin, Destination(), {"name": "Benchmark", "kind": "webhook", **webhook})
        yield alerts
        server.shutdown()


class Storms:
    """Each is in a pod of its own while there are pods enough, on a host that answers."""

    def __init__(
        self,
        estate: Estate,
        hanging: list[str],
        alerts: Alerts,
        *,
        seconds: int,
        interval: int,
        chance: random.Random,
    ) -> None:
        self._estate, self._alerts = estate, alerts
        linux = {each.name for each in estate.devices if each.platform == "linux"} - set(hanging)
        hosts = [
            chance.choice([end.device for end in side.cabled if end.device in linux])
            for side in estate.sides
            if side.side == "A"
        ]
        moments = range(0, max(1, seconds - 3 * interval), SECONDS_APART)
        self._due = dict(zip(hosts, moments, strict=False))
        self._began: dict[str, float] = {}

    def start_due(self, elapsed: float) -> None:
        for host, moment in self._due.items():
            if moment <= elapsed and host not in self._began:
                self._began[host] = time.monotonic()
                self._estate.storm(host)

    def delays(self) -> list[float]:
        return [self._arrival(host) - began for host, began in self._began.items()]

    def _arrival(self, host: str) -> float:
        return next(
            (at for at, text in self._alerts if f"{host} " in text and "pause_storm" in text), math.inf
        )
