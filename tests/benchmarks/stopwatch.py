"""Times work on a running server, and notices when its event loop stands still."""

import math
import threading
import time
from contextlib import contextmanager

import psutil
from websockets.sync.client import connect


def percentile(samples, share):
    return sorted(samples)[math.ceil(share * len(samples)) - 1]


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


@contextmanager
def sampling(probe, every):
    """Gives the list that fills with the probe's values while the block runs."""
    samples, over = [], threading.Event()

    def repeat():
        samples.append(probe())
        while not over.wait(every):
            samples.append(probe())

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield samples
    finally:
        over.set()
        thread.join()


def open_socket(team, path):
    url, cookie = team.api.server.url, {"Cookie": f"sessionid={team.cookies['sessionid']}"}
    return connect(url.replace("http", "ws") + path, origin=url, additional_headers=cookie, proxy=None)


class Stopwatch:
    """`rows` holds the figures of each piece of work, by its name."""

    def __init__(self, team, server):
        self.team, self.server, self.rows = team, server, {}

    def time(self, name, works, **more):
        """Runs each of the works, which may be made on the way. The event loop itself answers a socket's ping."""
        times, stalls, cpu = [], [], 0
        with open_socket(self.team, "/ws/team") as socket:
            for work in works:
                with sampling(lambda: seconds_of(lambda: socket.ping().wait(60)), 0.02) as pings:
                    cpu -= cpu_seconds(self.server)
                    times.append(seconds_of(work))
                    cpu += cpu_seconds(self.server)
                stalls += pings
        figures = {"p50": percentile(times, 0.5), "p95": percentile(times, 0.95), "cpu": cpu / len(times)}
        self.rows[name] = {key: 1000 * each for key, each in (figures | {"stall": max(stalls)}).items()} | more

    def once(self, name, work):
        """Returns what the work does, and also records the server's highest memory."""
        results = []
        with sampling(lambda: megabytes(self.server), 0.05) as sizes:
            self.time(name, [lambda: results.append(work())])
        self.rows[name]["MB"] = max(sizes)
        return results[0]

    def note(self, name, **figures):
        self.rows[name] = figures
