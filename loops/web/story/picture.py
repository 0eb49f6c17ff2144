"""A picture of a part of the memory graph. Nodes stand on a staggered grid, so no two labels overlap."""

import math
import zlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from unicodedata import east_asian_width

from loops.models import MemoryLink, MemoryNode

MAX_NODES, MAX_EDGES = 40, 120
CELL_WIDTH, CELL_HEIGHT, LABEL_WIDTH = 132, 72, 18
_TONES = {"event": 0, "character_sheet": 1, "location_state": 2}


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    dots: list[dict[str, object]]
    edges: list[dict[str, str]]
    legend: dict[str, int]


def tone(type: str) -> int:
    return _TONES.get(type, 3 + zlib.crc32(type.encode()) % 5)


def _label(title: str) -> str:
    widths = list(accumulate(2 if east_asian_width(each) in "WF" else 1 for each in title))
    fitting = sum(width <= LABEL_WIDTH for width in widths)
    return title if fitting == len(title) else title[: fitting - 1].rstrip() + "…"


def _walk(ids: Sequence[int], linked: dict[int, list[int]]) -> Iterator[int]:
    """Each cluster in turn, outward from its best-linked node."""
    seen: set[int] = set()
    for start in sorted(ids, key=lambda pk: -len(linked[pk])):
        waiting = deque([start])
        while waiting:
            if (pk := waiting.popleft()) not in seen:
                seen.add(pk)
                yield pk
                waiting.extend(linked[pk])


def _place(ids: Sequence[int], linked: dict[int, list[int]], columns: int) -> dict[int, complex]:
    """Each node takes the free cell nearest to those of its neighbours that already have one."""
    rows = math.ceil(len(ids) * 1.4 / columns)
    free = [
        complex((column + row % 2 / 2) * CELL_WIDTH, row * CELL_HEIGHT)
        for row in range(rows)
        for column in range(columns)
    ]
    middle = sum(free) / len(free)
    places: dict[int, complex] = {}
    for pk in _walk(ids, linked):
        near = [places[other] for other in linked[pk] if other in places] or [middle]
        places[pk] = min(free, key=lambda cell: sum(abs(cell - other) for other in near))
        free.remove(places[pk])
    corner = complex(min(at.real for at in places.values()), min(at.imag for at in places.values()))
    return {pk: at - corner + complex(CELL_WIDTH, CELL_HEIGHT) / 2 for pk, at in places.items()}


def _curve(start: complex, end: complex) -> str:
    """Bent a little, so that a long link does not seem to touch the nodes that it passes."""
    left, right = sorted((start, end), key=lambda at: at.real)
    bend = (left + right) / 2 - (right - left) * 0.12j
    return "M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}".format(
        *(n for at in (left, bend, right) for n in (at.real, at.imag))
    )


def draw(nodes: Sequence[MemoryNode], columns: int) -> Picture | None:
    shown = {node.pk: node for node in nodes[:MAX_NODES]}
    if not shown:
        return None
    between = MemoryLink.objects.filter(source_id__in=shown, target_id__in=shown).order_by("pk")
    links = list(between.values_list("source_id", "target_id", "type")[:MAX_EDGES])
    linked: dict[int, list[int]] = defaultdict(list)
    for source, target, _type in links:
        linked[source].append(target)
        linked[target].append(source)
    places = _place(list(shown), linked, columns)
    return Picture(
        width=round(max(at.real for at in places.values()) + CELL_WIDTH / 2),
        height=round(max(at.imag for at in places.values()) + CELL_HEIGHT * 0.7),
        dots=[
            {
                "node": shown[pk],
                "label": _label(shown[pk].title),
                "tone": tone(shown[pk].type),
                "at": f"{at.real:.0f} {at.imag:.0f}",
            }
            for pk, at in places.items()
        ],
        edges=[{"path": _curve(places[source], places[target]), "type": type} for source, target, type in links],
        legend={node.type: tone(node.type) for node in shown.values()},
    )
