"""Numbers and times as people read them."""

from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _

from loops.credits import as_text

register = template.Library()

MISSING = "–"


@register.filter
def credits(micro: int | None) -> str:
    return MISSING if micro is None or micro == "" else as_text(int(micro))


@register.filter
def tokens(count: int | None) -> str:
    if count is None or count == "":
        return MISSING
    if count < 10_000:
        return f"{count:,}"
    size, suffix = (1_000, "k") if count < 999_950 else (1_000_000, "M")
    return f"{count / size:,.1f}".removesuffix(".0") + suffix


@register.filter
def duration(ms: float | None) -> str:
    if ms is None or ms == "":
        return MISSING
    if round(ms) < 1000:
        return _("%(count)s ms") % {"count": round(ms)}
    if ms < 59_950:
        return _("%(count)s s") % {"count": f"{ms / 1000:.1f}".removesuffix(".0")}
    minutes, seconds = divmod(round(ms / 1000), 60)
    if minutes < 60:
        return _("%(minutes)s min %(seconds)s s") % {"minutes": minutes, "seconds": seconds}
    return _("%(hours)s h %(minutes)s min") % {"hours": minutes // 60, "minutes": minutes % 60}


@register.simple_tag
def when(moment: datetime | None, relative: bool = True) -> str:
    """The time in the active zone. The browser turns it into "5 min. ago" or a countdown, and keeps that fresh."""
    if not moment:
        return MISSING
    local = timezone.localtime(moment)
    return format_html(
        '<time datetime="{}" title="{}"{}>{}</time>',
        local.isoformat(timespec="seconds"),
        f"{local:%Y-%m-%d %H:%M:%S %Z}",
        " data-relative" if relative else "",
        f"{local:%Y-%m-%d %H:%M}",
    )
