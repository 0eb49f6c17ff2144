"""A stacked bar chart. Widths are percentages, so it fits any screen without stretching its text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from django import template
from django.utils.translation import gettext as _

from loops.templatetags import figures
from loops.templatetags.kit import TONES

register = template.Library()

HEIGHT = 160
MOST_LABELS = 6
UNITS: dict[str, Any] = {"credits": figures.credits, "tokens": figures.tokens, "duration": figures.duration}


def _round_top(highest: float) -> int:
    """A round number at or above `highest`, whose half is whole."""
    scale = 10 ** math.floor(math.log10(max(highest, 1)))
    return next(step * scale for step in (2, 4, 6, 8, 10) if step * scale >= highest)


def _within_tones(series: Mapping[str, Sequence[float]]) -> list[tuple[str, Sequence[float]]]:
    """Sums the smallest series into one when there are more of them than colours."""
    if len(series) <= TONES:
        return list(series.items())
    ranked = sorted(series.items(), key=lambda named: -sum(named[1]))
    rest = zip(*(values for _name, values in ranked[TONES - 1 :]), strict=True)
    return [*ranked[: TONES - 1], (_("Others"), [sum(column) for column in rest])]


@register.inclusion_tag("kit/bar_chart.html")
def bar_chart(
    labels: Sequence[object], series: Mapping[str, Sequence[float]], title: str, unit: str = ""
) -> dict[str, Any]:
    show = UNITS[unit] if unit else "{:,}".format
    named = _within_tones(series)
    columns = [[values[index] for _name, values in named] for index in range(len(labels))]
    top = _round_top(max(map(sum, columns), default=0))
    slot = 100 / max(len(labels), 1)
    width = min(slot * 0.72, 8)
    label_every = math.ceil(len(labels) / MOST_LABELS)
    bars, ticks = [], []
    for index, (label, column) in enumerate(zip(labels, columns, strict=True)):
        middle, y = (index + 0.5) * slot, float(HEIGHT)
        if index % label_every == 0:
            ticks.append((f"{middle:.2f}%", label))
        for tone, value in enumerate(column):
            if value > 0:
                height = value / top * HEIGHT
                y -= height
                box = f"{middle - width / 2:.2f}%", f"{y:.1f}", f"{width:.2f}%", f"{height:.1f}"
                bars.append((tone, *box, f"{label} · {named[tone][0]}: {show(value)}"))
    return {
        "title": title,
        "names": [name for name, _values in named],
        "scale": [show(top), show(top // 2), show(0)],
        "bars": bars,
        "ticks": ticks,
        "rows": [(label, [show(value) for value in column]) for label, column in zip(labels, columns, strict=True)],
    }
