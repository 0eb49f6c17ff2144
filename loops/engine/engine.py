"""Runs the queue: every run is one asyncio task on this process's event loop."""

import asyncio
import logging
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.conf import settings
from django.utils.translation import gettext_noop

from loops import live
from loops.agent.guards import Outcome
from loops.db import PASSING_FAULTS, in_thread
from loops.engine import claiming
from loops.engine.closing import close_run
from loops.engine.job import CannotRun, Job
from loops.engine.outcomes import Explained
from loops.engine.trace import Trace
from loops.engine.writer import Writer
from loops.errors import Refusal
from loops.log_context import working_for
from loops.scheduling.timer import Timer
from loops.wording import worded

log = logging.getLogger(__name__)
POLL_SECONDS = 0.5  # behind the channel layer, which may lose news
RENEW_SECONDS = 3
YIELD_SECONDS = 8


class Engine:
    def __init__(self) -> None:
        self.worker = uuid.uuid4().hex
        self.writer = Writer(self.worker)
        self.timer = Timer()
        self._work: dict[int, asyncio.Task[Outcome]] = {}  # what a stop cancels
        self._runs: dict[int, asyncio.Task[None]] = {}  # the work, and then the storing of its outcome
        self._wake = asyncio.Event()
        self._duties: list[asyncio.Task[None]] = []
        self._draining = self._backlog = False
        self._claiming = asyncio.Lock()
        self._renewed_at = time.monotonic()
        self._lease_thread = ThreadPoolExecutor(1, "qloop-leases")  # a renewal must not queue behind other work

    async def start(self) -> None:
        if settings.EMBEDDED:
            await in_thread(lambda: claiming.give_up_orphans((), all_of_them=True))
        await self.timer.start()
        leases = (self._keep_leases, self._stop_if_cut_off, self._give_up_orphans)
        duties = (self._listen, self._claim, *leases, self.timer.tick)
        self._duties = [asyncio.create_task(_forever(duty)) for duty in duties]

    async def stop(self, drain_seconds: float = 0) -> None:
        """Takes no more runs, gives the running ones that long, and ends the rest as interrupted."""
        self._draining = True
        self._duties.pop().cancel()
        await self._claiming.acquire()  # the runs of a claim that is under way are drained too
        if self._runs and drain_seconds:
            await asyncio.wait(self._runs.values(), timeout=drain_seconds)
        for work in self._work.values():
            work.cancel()
        if self._runs:
            await asyncio.wait(self._runs.values(), timeout=3)
        for task in (ending := [*self._duties, *self._runs.values()]):
            task.cancel()
        await asyncio.gather(*ending, return_exceptions=True)
        for thread in (self.timer.thread, self.writer.thread, self._lease_thread):
            await asyncio.to_thread(thread.shutdown)

    @property
    def trouble(self) -> str:
        """Why the engine is not healthy, if it is not."""
        return self.writer.trouble or ("leases are not being renewed" if self._stalled else "")

    @property
    def _stalled(self) -> bool:
        return time.monotonic() - self._renewed_at > claiming.LEASE.total_seconds()

    async def _listen(self) -> None:
        async with live.listening(live.ENGINES) as hear:
            self._wake.set()
            while news := await hear(60):  # after a quiet minute it subscribes anew, which mends a broken layer
                if news["what"] == "stop":
                    self._cut(news["run"])
                else:
                    self._wake.set()

    def _cut(self, run_id: int) -> None:
        if (work := self._work.get(run_id)) and not work.cancelling():
            work.cancel()

    async def _claim(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self._wake.wait()
        self._wake.clear()
        if self._draining or self._stalled:
            return
        async with self._claiming:
            jobs, self._backlog = await in_thread(claiming.claim, self.worker, threads=self.writer.thread)
        for job in jobs:
            trace = Trace(job.run, self.writer)
            self._work[job.run.pk] = asyncio.create_task(_perform(job, trace))
            self._runs[job.run.pk] = asyncio.create_task(self._see_through(job, trace))
        if self._backlog:
            self._wake.set()

    async def _see_through(self, job: Job, trace: Trace) -> None:
        run_id = job.run.pk
        try:
            await asyncio.wait([work := self._work[run_id]])
            del self._work[run_id]
            trace.close()
            # `close_run` makes an interruption a cancellation where a stop was requested.
            outcome = Outcome("failed", "interrupted") if work.cancelled() else work.result()
            await self.writer.flush()
            if not job.run.attended and not work.cancelled():
                await self._let_others_start()
            await self.writer.insist(lambda: close_run(job, outcome, seq=trace.seq, rounds=trace.rounds))
        except Exception:
            log.exception("A run could not be closed; its lease will lapse", extra={"run": run_id})
        finally:
            del self._runs[run_id]
            self._wake.set()

    async def _let_others_start(self) -> None:
        """When many tasks are due together, starting the rest on time matters more than filing a result at once."""
        until = time.monotonic() + YIELD_SECONDS
        while (self.timer.behind or self._backlog) and not self._draining and time.monotonic() < until:  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    async def _stop_if_cut_off(self) -> None:
        """Apart from `_keep_leases`, which waits for the very database that may be gone."""
        await asyncio.sleep(POLL_SECONDS)
        if self._stalled and not settings.EMBEDDED:
            for run_id in self._work:  # another engine may be giving them up by now
                self._cut(run_id)

    async def _keep_leases(self) -> None:
        await asyncio.sleep(POLL_SECONDS)
        if working := list(self._work):
            held = await in_thread(claiming.held_by, self.worker, threads=self._lease_thread)
            for run_id in working:
                if held.get(run_id, True):
                    self._cut(run_id)
        if time.monotonic() - self._renewed_at > RENEW_SECONDS:
            began = time.monotonic()
            if self._runs:
                await in_thread(claiming.renew, self.worker, list(self._runs), threads=self._lease_thread)
            self._renewed_at = began

    async def _give_up_orphans(self) -> None:
        await asyncio.sleep(RENEW_SECONDS)
        await in_thread(claiming.give_up_orphans, list(self._runs))


async def _forever(duty: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await duty()
        except PASSING_FAULTS as fault:
            log.error("The engine waits for the database: %s", str(fault).strip())
            await asyncio.sleep(1)
        except Exception:
            log.exception("The engine's %s failed, and goes on", duty.__name__.strip("_"))
            await asyncio.sleep(1)


async def _perform(job: Job, trace: Trace) -> Outcome:
    def prepare() -> None:
        job.prepare()
        job.route()

    working_for.set((job.run.pk, job.run.task_id))
    try:
        await in_thread(prepare)
        return await job.perform(trace)
    except CannotRun as refusal:
        return refusal.outcome
    except Refusal as refusal:
        return Explained("failed", refusal.code, why=worded("%(text)s", text=refusal.message))
    except PASSING_FAULTS as fault:
        log.error("A run lost the database: %s", str(fault).strip())
        return Explained("failed", "interrupted", why=worded(gettext_noop("The database was away during this run.")))
    except Exception:
        log.exception("A run failed inside qloop")
        return Outcome("failed", "internal_error")
