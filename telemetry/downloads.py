from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify


def download(text: str, content_type: str, name: str, suffix: str) -> HttpResponse:
    file_name = f"{slugify(f'dropless {name}'.replace('/', '-'))}.{suffix}"
    disposition = content_disposition_header(as_attachment=True, filename=file_name)
    return HttpResponse(text, content_type=content_type, headers={"Content-Disposition": disposition})
