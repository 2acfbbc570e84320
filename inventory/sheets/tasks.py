from core import audit, background
from inventory import search
from inventory.models import Device


@background.every(60)
def index_new_devices() -> None:
    """Those read before there was a search, and those whose ports were stored some other way."""
    missing = Device.objects.filter(search_text=None).exclude(read_at=None)
    while some := list(missing.values_list("pk", flat=True)[:100]):
        with audit.action():
            search.index(list(missing.filter(pk__in=some).values_list("pk", flat=True)))
