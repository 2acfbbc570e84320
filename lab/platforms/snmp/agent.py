"""An SNMP v2c agent, after RFC 3416. Like a real one, it says nothing to a wrong community."""

import asyncio
import socket
from bisect import bisect_right
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pyasn1.codec.ber import decoder, encoder
from pyasn1.error import PyAsn1Error
from pysnmp.proto.api import v2c

from lab.device import LabDevice
from lab.faults import Disconnect, Rejected

Oid = tuple[int, ...]
Objects = Mapping[Oid, Any]

_GENERAL_ERROR, _NOT_WRITABLE = 5, 17
# A small agent cuts a bulk reply short, even in the middle of a row.
MOST_VALUES = 47


class Agent(asyncio.DatagramProtocol):
    def __init__(self, device: LabDevice, objects: Callable[[], Objects]) -> None:
        self._device = device
        self._objects = objects

    async def start(self, listener: socket.socket) -> None:
        """The lab hands out TCP ports. This takes the UDP port of the same number."""
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        self._transport, _ = await self._loop.create_datagram_endpoint(lambda: self, listener.getsockname())

    def stop_listening(self) -> None:
        self._transport.close()
        self._listener.close()

    def drop_connections(self) -> None:
        """UDP has none."""

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self._loop.run_in_executor(None, self._answer, data, addr)

    def _answer(self, datagram: bytes, client: Any) -> None:
        with suppress(PyAsn1Error, Disconnect):
            request, _ = decoder.decode(datagram, asn1Spec=v2c.Message())
            community = bytes(v2c.apiMessage.get_community(request)).decode(errors="replace")
            if community not in (self._device.password, self._device.read_only_password):
                self._device.logins.append(("", False))
                return
            response = v2c.apiMessage.get_response(request)
            self._fill(v2c.apiMessage.get_pdu(request), v2c.apiMessage.get_pdu(response))
            self._loop.call_soon_threadsafe(self._send, encoder.encode(response), client)

    def _send(self, datagram: bytes, client: Any) -> None:
        if not self._transport.is_closing():
            self._transport.sendto(datagram, client)

    def _fill(self, request: Any, response: Any) -> None:
        writes = request.isSameTypeWith(v2c.SetRequestPDU())
        asked = [tuple(oid) for oid, _ in v2c.apiPDU.get_varbinds(request)]
        line = " ".join(
            [type(request).__name__.removesuffix("PDU"), *(".".join(map(str, oid)) for oid in asked)]
        )
        try:
            objects = self._device.perform(line, "write" if writes else "read", self._objects)
        except Rejected:
            objects = None
        if writes or objects is None:
            v2c.apiPDU.set_error_status(response, _NOT_WRITABLE if writes else _GENERAL_ERROR)
            found = v2c.apiPDU.get_varbinds(request)
        elif request.isSameTypeWith(v2c.GetRequestPDU()):
            found = [(oid, objects.get(oid, v2c.NoSuchObject(""))) for oid in asked]
        else:
            bulk = request.isSameTypeWith(v2c.GetBulkRequestPDU())
            found = _following(
                objects, asked, int(v2c.apiBulkPDU.get_max_repetitions(request)) if bulk else 1
            )
        v2c.apiPDU.set_varbinds(response, found)


def _following(objects: Objects, asked: list[Oid], rows: int) -> list[tuple[Oid, Any]]:
    ordered = sorted(objects)
    places = [bisect_right(ordered, oid) + row for row in range(min(rows, MOST_VALUES)) for oid in asked]
    return [
        (ordered[at], objects[ordered[at]]) if at < len(ordered) else (ordered[-1], v2c.EndOfMibView(""))
        for at in places[:MOST_VALUES]
    ]
