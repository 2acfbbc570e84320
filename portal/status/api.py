import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from django.http import Http404, StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ActorViewSet
from inventory.models import Fabric
from portal.status import condition, exposition, metrics


class StatusViewSet(ActorViewSet):
    @extend_schema(responses=condition.PortalCondition)
    @action(detail=False)
    def health(self, request: Request) -> Response:
        """Poll lag, queue depth and workers, in the fabrics that the caller may see."""
        return Response(condition.of_portal(self.actor).model_dump(mode="json"))


class MetricsQuerySerializer(serializers.Serializer[Any]):
    fabric = serializers.IntegerField(required=False, min_value=0, max_value=2**63 - 1)
    ports = serializers.ChoiceField(["true", "false"], default="true")


class MetricsView(ActorViewSet):
    """Built on the API's base for its tokens, its rate limit and its errors."""

    schema = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)

    def scrape(self, request: Request) -> StreamingHttpResponse:
        query = self.validated(MetricsQuerySerializer, request.query_params)
        fabrics = self.actor.visible(Fabric.objects.all())
        if "fabric" in query and not (fabrics := fabrics.filter(pk=query["fabric"])):
            raise Http404("There is no such fabric.")
        parts = chain(
            () if "fabric" in query else metrics.of_portal(self.actor),
            metrics.of_fabrics(list(fabrics), ports=query["ports"] == "true"),
        )
        headers = {"Content-Type": exposition.CONTENT_TYPE, "Vary": "Accept-Encoding"}
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return StreamingHttpResponse(_gzipped(parts), headers=headers | {"Content-Encoding": "gzip"})
        return StreamingHttpResponse(parts, headers=headers)


def _gzipped(parts: Iterable[bytes]) -> Iterator[bytes]:
    # At Django's own level, compressing would take longer than all the rest.
    compressor = zlib.compressobj(level=1, wbits=16 + zlib.MAX_WBITS)
    yield from map(compressor.compress, parts)
    yield compressor.flush()
