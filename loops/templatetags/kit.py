"""Small pieces that repeat on a page. They are tags because a component costs a template render each."""

import zlib
from functools import cache

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext_lazy as _
from lucide.templatetags.lucide import lucide

register = template.Library()

TONES = 8
STATUSES = {
    "queued": ("circle-dashed", _("Queued")),
    "running": ("loader-circle", _("Running")),
    "completed": ("check", _("Completed")),
    "budget_exhausted": ("gauge", _("Out of budget")),
    "cancelled": ("ban", _("Cancelled")),
    "failed": ("x", _("Failed")),
    "skipped": ("skip-forward", _("Skipped")),
    "active": ("circle-dot", _("Active")),
    "paused": ("pause", _("Paused")),
    "stopped": ("square", _("Stopped")),
}
LEVEL_ICONS = {"success": "circle-check", "warning": "triangle-alert", "error": "circle-alert"}


@cache
def _drawing(name: str) -> SafeString:
    svg = lucide(name, size=16, **{"class": "icon", "aria_hidden": "true"})
    return mark_safe(" ".join(svg.split()).replace("> <", "><"))


@register.simple_tag
def icon(name: str) -> SafeString:
    return _drawing(name)


@register.simple_tag
def level_icon(level: str) -> SafeString:
    return _drawing(LEVEL_ICONS.get(level, "info"))


@register.simple_tag
def badge(status: str, label: str = "") -> SafeString:
    drawing, name = STATUSES.get(status, ("circle", status))
    return format_html('<span class="badge {}">{}{}</span>', status, _drawing(drawing), label or name)


@register.simple_tag
def outcome(status: str, href: str = "", detail: str = "") -> SafeString:
    """One cell of an outcome strip."""
    drawing, name = STATUSES.get(status, ("circle", status))
    label = f"{name} · {detail}" if detail else name
    cell = (
        '<a class="{0}" href="{3}" title="{1}" aria-label="{1}">{2}</a>'
        if href
        else '<span class="{0}" role="img" title="{1}" aria-label="{1}">{2}</span>'
    )
    return format_html(cell, status, label, _drawing(drawing), href)


@register.simple_tag
def usage_bar(used: float, cap: float | None, label: str) -> SafeString:
    """The label, over a bar if there is a cap. The label holds the figures, so the bar is only for the eye."""
    if not cap:
        return format_html('<span class="usage">{}</span>', label)
    share = min(used / cap, 1)
    tone = "error" if share == 1 else "warning" if share >= 0.8 else "accent"
    bar = '<span class="usage {}">{}<progress value="{}" aria-hidden="true"></progress></span>'
    return format_html(bar, tone, label, f"{share:.3f}")


@register.simple_tag
def avatar(name: str, url: str = "", size: str = "") -> SafeString:
    if url:
        return format_html('<img class="avatar {}" src="{}" alt="" loading="lazy">', size, url)
    name = str(name or "").strip()
    tone = zlib.crc32(name.encode()) % TONES
    letter = '<span class="avatar tone-{} {}" data-initial="{}" aria-hidden="true"></span>'
    return format_html(letter, tone, size, name[:1].upper())


@register.simple_tag(takes_context=True)
def current(context: template.Context, *paths: str, exact: bool = False) -> str:
    """Marks a link if the page is one of `paths`, or below one."""
    here = getattr(context.get("request"), "path", "")
    found = any(here == path or (not exact and here.startswith(f"{path}/")) for path in paths)
    return mark_safe('aria-current="page"') if found else ""
