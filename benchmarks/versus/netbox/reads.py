"""Lists, objects and pages. Each reply must hold the very devices or ports that were asked for."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from requests import Response

from benchmarks.versus.measuring import Side
from benchmarks.versus.netbox.site import Site
from core.listing import PER_PAGE

PAGE_ROWS = 50


class Read(NamedTuple):
    work: str
    runs: int
    # What a reply names, and what it should.
    names_in: Callable[[Response], list[Any]]
    expected: list[Any]
    ours: str
    theirs: str
    brief: bool = False

    def side(self, site: Site, path: str) -> Side:
        def check(reply: Response) -> int:
            assert sorted(self.names_in(reply)) == sorted(self.expected), f"{reply.url} holds other rows"
            return len(reply.content)

        client = site.api if path.startswith("/api/") else site.browser
        return Side(
            name=site.name,
            prepare=site.finish_jobs,
            work=partial(client.get, path),
            check=check,
            pids=site.pids,
        )


def _in_json(reply: Response) -> list[tuple[int, str]]:
    body = reply.json()
    return _ids_and_names(body.get("results", [body]))


def _ids_and_names(rows: list[dict[str, Any]]) -> list[tuple[int, str]]:
    return [(row["id"], row["name"]) for row in rows]


def _linked(pattern: str, among: set[int], reply: Response) -> list[int]:
    return list({int(pk) for pk in re.findall(f'href="[a-z/]*/{pattern}/([0-9]+)/"', reply.text)} & among)


def _by_name(estate: dict[str, Any]) -> list[dict[str, Any]]:
    return sorted(estate["devices"], key=lambda device: device["name"])


def of_api(estate: dict[str, Any]) -> Iterator[Read]:
    def listing(
        what: str, rows: list[dict[str, Any]], runs: int, ours: str, theirs: str, more: str = ""
    ) -> Read:
        query = f"?limit={len(rows)}{more}"
        paths = f"/api/v1/{ours}/{query}", f"/api/dcim/{theirs}/{query}"
        return Read(f"REST: {len(rows):,} {what}", runs, _in_json, _ids_and_names(rows), *paths, brief=True)

    devices = _by_name(estate)
    # The two have different orders of their own, and would send different ports.
    yield listing("ports", estate["ports"][:1000], 3, "ports", "interfaces", "&ordering=id")
    if len(devices) > PAGE_ROWS:
        yield listing("devices", devices[:PAGE_ROWS], 9, "devices", "devices")
    yield listing("devices", devices[:1000], 3, "devices", "devices")
    paths = (f"/api/{root}/devices/{devices[0]['id']}/" for root in ("v1", "dcim"))
    yield Read("REST: one device", 21, _in_json, _ids_and_names(devices[:1]), *paths)


def of_pages(estate: dict[str, Any]) -> Iterator[Read]:
    devices = _by_name(estate)
    ids = [device["id"] for device in devices]
    paths = "/devices/", f"/dcim/devices/?per_page={PAGE_ROWS}"
    yield Read("Page: device list", 7, partial(_linked, "devices", set(ids)), ids[:PAGE_ROWS], *paths)
    for role in ("host", "switch"):
        pk = next(device["id"] for device in devices if device["role"] == role)
        ports = [port["id"] for port in estate["ports"] if port["device"] == pk][:PER_PAGE]
        yield Read(
            f"Page: a {role} with {len(ports)} ports",
            5,
            partial(_linked, "(?:ports|interfaces)", set(ports)),
            ports,
            f"/devices/{pk}/?ports=all",
            f"/dcim/devices/{pk}/interfaces/?per_page={len(ports)}",
        )
