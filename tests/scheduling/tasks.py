"""Short ways to make and read tasks on the live product."""

from datetime import datetime

from loops.models import TaskRecord
from tests.live import until
from tests.stand_ins.model import calls, finalizes

# US$10 a million tokens, so that 1,000 tokens are one credit.
PRICED = {"input_price": 10, "output_price": 10}
# A task that fires only when a test says so.
IDLE = '--cron "0 0 29 2 *" --durable'


def costing(credits, step=None):
    return (step or finalizes()).costing(round(credits * 1000), 0)


def wakes(seconds, reason="waiting"):
    return calls("schedule_wakeup", delay_seconds=seconds, reason=reason) + finalizes()


def moment(text):
    return datetime.fromisoformat(text)


def delay_after(api, task, run):
    return (moment(api.task(task)["next_fire_at"]) - moment(run["finished_at"])).total_seconds()


def becomes(api, task, status):
    return until(lambda: (found := api.task(task))["status"] == status and found)


def records(task, kind):
    return list(TaskRecord.objects.filter(task=task["id"], kind=kind).order_by("id"))


def notifier(api, web, name="ops"):
    """A notifier of the team, and the stand-in page that receives what it sends."""
    inbox = web.page("ok")
    return api.post("/notifiers", name=name, url=inbox.url.replace("http://", "json://"))["id"], inbox
