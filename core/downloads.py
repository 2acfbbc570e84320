"""Text as a file that the browser saves. Tables are in `core.exports`."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header
from django.utils.text import slugify

PLAIN_TEXT = "text/plain; charset=utf-8"


def download(text: str, content_type: str, name: str, suffix: str) -> HttpResponse:
    """Named after the product and its subject, as in dropless-main.json."""
    return text_file(text, f"{slugify(f'dropless {name}'.replace('/', '-'))}.{suffix}", content_type)


def text_file(text: str, file_name: str, content_type: str = PLAIN_TEXT) -> HttpResponse:
    response = HttpResponse(text, content_type=content_type)
    save_as(response, file_name)
    return response


def save_as(response: HttpResponseBase, file_name: str) -> None:
    response["Content-Disposition"] = content_disposition_header(True, file_name) or ""
