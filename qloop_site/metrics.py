"""Prometheus metrics. All are read from the database, so every process gives the same, whole picture."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from loops.credits import MICRO
from loops.engine.process import scheduler_lateness
from loops.models import DailyUsage, Delivery, Run, Task, Team

WINDOW = timedelta(minutes=5)
_TOKENS = ("input", "cached", "output")


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return HttpResponse("Metrics are off. Set QLOOP_METRICS_TOKEN.\n", "text/plain", 404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        message = "Send QLOOP_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(message, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    return HttpResponse(generate_latest(Readings()), CONTENT_TYPE_PLAIN_0_0_4, headers={"Cache-Control": "no-store"})


def _family(name: str, text: str, labels: tuple[str, ...], rows: Any) -> Any:
    """Each row is its labels' values, and then its number."""
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

    family = (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
        f"qloop_{name}", text, labels=labels
    )
    for *values, number in rows:
        family.add_metric(values, float(number))
    return family


def _by_status(rows: Any, statuses: Any) -> list[tuple[str, int]]:
    counts = dict(rows.filter(status__in=statuses).values_list("status").annotate(Count("pk")))
    return [(str(status), counts.get(status, 0)) for status in statuses]


class Readings:
    def collect(self) -> Iterator[Any]:
        yield from self._waiting()
        yield from self._outcomes()
        yield from self._spending()

    def _waiting(self) -> Iterator[Any]:
        now, lateness = timezone.now(), scheduler_lateness()
        oldest = Run.objects.filter(status=Run.Status.QUEUED).aggregate(at=Min("due_at"))["at"] or now
        late, waited = float("inf") if lateness is None else lateness, max((now - oldest).total_seconds(), 0)
        yield _family("scheduler_lateness_seconds", "How long the oldest due fire has waited.", (), [[late]])
        yield _family("queue_wait_seconds", "How long the oldest queued run has waited.", (), [[waited]])
        yield _family("runs", "Runs that have not ended.", ("status",), _by_status(Run.objects, Run.OPEN))
        yield _family("tasks", "Live tasks.", ("status",), _by_status(Task.objects, Task.LIVE))
        unsent = Delivery.objects.filter(next_attempt_at__isnull=False).count()
        yield _family("notifications_pending", "Notifications that have not arrived yet.", (), [[unsent]])

    def _outcomes(self) -> Iterator[Any]:
        # Filtered as retention's index is, so that the cost follows the window and not the whole history.
        recent = Run.objects.filter(
            team__in=Team.objects.all(), trace_kept=True, finished_at__gte=timezone.now() - WINDOW
        )
        rows: Any = recent.values_list("status", "reason", "slot", "started_at", named=True)
        ended = Counter({(str(status), ""): 0 for status in Run.Status if status not in Run.OPEN})
        ended.update((row.status, row.reason) for row in rows)
        counts = [(*labels, count) for labels, count in sorted(ended.items())]
        yield _family("recent_runs", "Runs that ended in the last five minutes.", ("status", "reason"), counts)
        delays = sorted((row.started_at - row.slot).total_seconds() for row in rows if row.slot and row.started_at)
        ranks = [
            (str(rank), delays[min(int(rank * len(delays)), len(delays) - 1)]) for rank in (0.5, 0.95, 1) if delays
        ]
        yield _family("recent_start_lateness_seconds", "From slot to start, for those runs.", ("quantile",), ranks)

    def _spending(self) -> Iterator[Any]:
        sums = DailyUsage.objects.exclude(price_source="demo").values_list("team__name").order_by("team__name")
        rows = list(sums.annotate(Sum("microcredits"), *(Sum(f"{kind}_tokens") for kind in _TOKENS)))
        yield _family("credits_total", "Credits spent.", ("team",), [(row[0], row[1] / MICRO) for row in rows])
        tokens = [(row[0], kind, count) for row in rows for kind, count in zip(_TOKENS, row[2:], strict=True)]
        yield _family("tokens_total", "Model tokens used.", ("team", "kind"), tokens)
