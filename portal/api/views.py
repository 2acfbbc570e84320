from typing import Any, NoReturn

from django.contrib.auth.views import redirect_to_login
from drf_spectacular.views import SpectacularAPIView
from rest_framework.exceptions import NotAuthenticated, NotFound
from rest_framework.renderers import TemplateHTMLRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api.rendering import FastJSONRenderer


class Docs(APIView):
    schema = None
    renderer_classes = (TemplateHTMLRenderer,)

    def get(self, request: Request) -> Response:
        return Response({}, template_name="api_docs.html")

    def handle_exception(self, error: Exception) -> Any:
        if isinstance(error, NotAuthenticated):
            return redirect_to_login(self.request.path)
        return super().handle_exception(error)


class Schema(SpectacularAPIView):
    # It takes seconds to work out, and depends on nothing but the code.
    _document: Any = None

    def _get_schema_response(self, request: Request) -> Response:
        if Schema._document is None:
            Schema._document = self.generator_class().get_schema(public=True)  # type: ignore[no-untyped-call]
        return Response(Schema._document)

    def handle_exception(self, error: Exception) -> Response:
        self.request.accepted_renderer = FastJSONRenderer()
        self.request.accepted_media_type = FastJSONRenderer.media_type
        return super().handle_exception(error)


class NoSuchPath(APIView):
    schema = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotFound("The API has no such path. /api/v1/docs/ lists them.")
