from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django_q.models import Schedule

from loops.scheduling.timer import run_schedules


class Clock:
    """The wall clock of the whole process, the live product's included. It goes on ticking after each move."""

    def __init__(self, server, traveller):
        self._server, self._traveller = server, traveller

    def begin(self, moment):
        """Starts the engine afresh at that time."""
        self._server.stop_engine()
        Schedule.objects.all().delete()
        self._traveller.move_to(datetime.fromisoformat(moment).astimezone(UTC))
        self._server.start_engine()

    def to(self, moment):
        """Goes just past that time, and lets the scheduler look without waiting for its next tick."""
        self._traveller.move_to(datetime.fromisoformat(moment).astimezone(UTC) + timedelta(milliseconds=1))
        run_schedules()

    def skip(self, **length):
        self._traveller.shift(timedelta(**length))


@pytest.fixture
def clock(server):
    with time_machine.travel(datetime.now(UTC)) as traveller:
        yield Clock(server, traveller)
        server.stop_engine()
