"""The tags that every template has, without loading them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from django import template
from django.core.paginator import Paginator
from django.template import Context
from django.template.defaulttags import querystring
from django.template.loader_tags import BLOCK_CONTEXT_KEY
from django.urls import get_script_prefix, reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from lucide.templatetags.lucide import lucide

from core import cells, facts
from core.access import Actor, Right
from core.listing import PER_PAGE
from lossless import wording

register = template.Library()
register.filter(wording.in_order)

# Each tone has a shape of its own, so that no status rests on colour.
TONE_ICONS = {
    "good": "circle-check",
    "warning": "triangle-alert",
    "critical": "octagon-x",
    "info": "info",
    "busy": "loader-circle",
    "neutral": "circle-minus",
    "unknown": "circle-dashed",
}
_STATUSES = {
    "good": "healthy pass success succeeded applied no_change resolved up active verified",
    "warning": "warning applied_unverified rolled_back stale waiting open unverified undone",
    "critical": "critical fail failed error refused partly_applied interrupted down suspended undo_failed",
    "info": "info planned approved scheduled acknowledged",
    "busy": "queued running planning sent undoing",
    "neutral": "cancelled not_applicable disabled skipped pending unmanaged",
}
TONES = {status: tone for tone, statuses in _STATUSES.items() for status in statuses.split()}
_SOMEWHERE = object()


@register.simple_tag
@lru_cache(maxsize=512)
def icon(name: str, size: int = 16) -> SafeString:
    return SafeString(lucide(name, size=size, **{"class": "icon", "aria-hidden": "true"}))


@register.filter
def tone(status: str) -> str:
    """A status that nobody has classed is unknown, never good."""
    return status if status in TONE_ICONS else TONES.get(status, "unknown")


@register.simple_tag
def tone_icon(status: str, size: int = 16) -> SafeString:
    return icon(TONE_ICONS[tone(status)], size)


@register.filter
def words(name: str) -> str:
    """`partly_applied` as "Partly applied"."""
    return str(name).replace("_", " ").capitalize()


@register.filter
def abridged(name: str, letters: int) -> str:
    """Without its middle, since the names of a row of devices differ at their ends."""
    start = letters // 3
    return name if len(name) <= letters else f"{name[:start]}…{name[start + 1 - letters :]}"


@register.simple_tag
# Typed, so that text is never given the badge of equal HTML that was marked safe.
@lru_cache(maxsize=512, typed=True)
def badge(status: str, label: str = "") -> SafeString:
    """`status` is one in TONES, or a tone itself."""
    return format_html(
        '<span class="badge {}">{}{}</span>', tone(status), tone_icon(status, 14), label or words(status)
    )


def _time(moment: datetime | None, style: str) -> SafeString:
    if not moment:
        return SafeString('<span class="muted">never</span>')
    local = facts.local_time(moment)
    return format_html(
        '<time datetime="{}" title="{}" data-age="{}">{}</time>', moment.isoformat(), local, style, local
    )


@register.simple_tag
def when(moment: datetime | None) -> SafeString:
    """The time and its age. The browser keeps the age true while the page stays open."""
    return _time(moment, "beside")


@register.simple_tag
def age(moment: datetime | None) -> SafeString:
    return _time(moment, "only")


@register.simple_tag(takes_context=True)
def can(context: Context, right: str, fabric_id: Any = _SOMEWHERE) -> bool:
    """With no fabric, whether the right is held anywhere. With None, whether on every fabric."""
    actor, needed = Actor.of(context["request"]), Right[right.upper()]
    return actor.can_somewhere(needed) if fabric_id is _SOMEWHERE else actor.can(needed, fabric_id)


@register.simple_tag
def live(element_id: str, seconds: float = 2, while_: Any = True) -> SafeString:
    """Attributes that keep an element fresh by fetching the page again, for as long as `while_` holds."""
    if not while_:
        return format_html('id="{}"', element_id)
    return format_html(
        'id="{0}" data-live hx-get="" hx-trigger="every {1}s" hx-select="#{0}" hx-swap="outerHTML"',
        element_id,
        seconds,
    )


def _differing(before: Mapping[str, Any], after: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {
        "rows": [(facts.label(name), facts.shown(before, name), facts.shown(after, name)) for name in names]
    }


@register.inclusion_tag("partials/diff.html")
def diff(
    before: Mapping[str, Any] | None, after: Mapping[str, Any] | None, most: int | None = None
) -> dict[str, Any]:
    before, after = before or {}, after or {}
    names = [*{**before, **after}]
    return _differing(before, after, names[:most]) | {"left_out": len(names) - len(names[:most])}


@register.inclusion_tag("partials/paged_diff.html", takes_context=True)
def paged_diff(context: Context, before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """For a design, which may name every port. It takes `?q=` and `?page=`, inside an element `difference`."""
    request, names = context["request"], [*{**before, **after}]
    sought = request.GET.get("q", "").strip()
    found = [name for name in names if sought.casefold() in facts.label(name).casefold()] if sought else names
    sizes = Counter(name.partition(": ")[0] for name in names)

    def rank(name: str) -> tuple[bool, bool]:
        """What was altered comes first, and the ports that join or leave a large network last."""
        return name not in before or name not in after, sizes[name.partition(": ")[0]] > PER_PAGE

    page = Paginator(sorted(wording.in_order(found), key=rank), PER_PAGE).get_page(request.GET.get("page"))
    shown = {"request": request, "page": page, "sought": sought, "long": len(names) > PER_PAGE}
    return _differing(before, after, page) | shown


@register.simple_tag(takes_context=True)
def page_url(context: Context, number: int, noun: str = "") -> str:
    """A page with several lists keeps each one's number under its noun."""
    return querystring(context, context["request"].GET, **{noun.lower() or "page": number})


@register.inclusion_tag("partials/folded.html")
def folded(texts: Iterable[str] | str, separator: str, most: int = 6) -> dict[str, Any]:
    """A list that may be long, given as its items or already joined. The rest is a click away."""
    items = texts.split(separator) if isinstance(texts, str) else list(texts)
    return {"first": items[:most], "rest": items[most:], "separator": separator}


@register.inclusion_tag("partials/copy.html")
def copy_button(text: str) -> dict[str, Any]:
    return {"text": text}


@register.inclusion_tag("partials/code.html")
def code_block(text: str | list[str] | tuple[str, ...]) -> dict[str, Any]:
    return {"text": text if isinstance(text, str) else "\n".join(text)}


@register.inclusion_tag("partials/post_button.html", takes_context=True)
def post_button(
    context: Context, label: str, route: str, *args: Any, icon: str = "", kind: str = "", confirm: str = ""
) -> dict[str, Any]:
    return {
        "csrf_token": context.get("csrf_token"),
        "label": label,
        "url": reverse(route, args=args),
        "icon_name": icon,
        "kind": kind,
        "confirm": confirm,
    }


@register.simple_tag(takes_context=True)
def nav_link(context: Context, route: str, label: str, icon_name: str) -> SafeString:
    url, elsewhere, here = _menu_item(get_script_prefix(), route, label, icon_name)
    path = context["request"].path
    return here if (path == url if url == "/" else path.startswith(url)) else elsewhere


@lru_cache(maxsize=512, typed=True)
def _menu_item(prefix: str, route: str, label: str, icon_name: str) -> tuple[str, SafeString, SafeString]:
    """Its address, which turns on `prefix`, and its link as drawn on other pages and on its own."""
    url, content = reverse(route), format_html("{}{}", icon(icon_name), label)
    return (
        url,
        format_html('<a href="{}">{}</a>', url, content),
        format_html('<a href="{}" aria-current="page">{}</a>', url, content),
    )


@register.simple_tag(takes_context=True)
def tab(context: Context, label: str, route: str, *args: Any, **query: Any) -> SafeString:
    mark = SafeString(' aria-current="page"' if context["request"].resolver_match.url_name == route else "")
    return format_html('<a href="{}"{}>{}</a>', reverse(route, args=args, query=query), mark, label)


@register.simple_tag(takes_context=True)
def same_as(context: Context, block_name: str) -> SafeString:
    """Draw a block a second time, which `{% block %}` cannot."""
    return SafeString(context.render_context[BLOCK_CONTEXT_KEY].get_block(block_name).render(context))


@register.simple_tag(takes_context=True)
def table_rows(context: Context, table: Any) -> SafeString:
    return cells.rows_of(table, context)
