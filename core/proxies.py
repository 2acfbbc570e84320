"""Puts the client's address in place of a trusted proxy's, for throttling and the audit log."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse

from core.time_zones import Handler


def client_address(peer: str, forwarded_for: str, proxies: Sequence[IPv4Network | IPv6Network]) -> str:
    """Each proxy appends its own peer, so all that is left of the first stranger could be forged."""
    client = peer
    for hop in (peer, *reversed(forwarded_for.split(","))):
        try:
            address = ip_address(hop.strip().partition("%")[0])
        except ValueError:
            break
        address = getattr(address, "ipv4_mapped", None) or address
        client = str(address)
        if not any(address in network for network in proxies):
            break
    return client


def middleware(get_response: Handler) -> Handler:
    proxies = [ip_network(each.strip(), strict=False) for each in settings.TRUSTED_PROXIES]
    if not proxies:
        raise MiddlewareNotUsed

    def handle(request: HttpRequest) -> HttpResponse:
        meta = request.META
        meta["REMOTE_ADDR"] = client_address(
            meta["REMOTE_ADDR"], meta.get("HTTP_X_FORWARDED_FOR", ""), proxies
        )
        return get_response(request)

    return handle
