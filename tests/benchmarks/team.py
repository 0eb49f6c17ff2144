"""A team's data at a given size: its number of tasks, which sets all the others."""

import itertools
from collections import Counter
from datetime import timedelta

import httpx
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone
from django_q.models import Schedule

from loops.library.lorebooks import save_entry
from loops.models import (
    Approval,
    AuditEntry,
    Charge,
    Chat,
    DailyUsage,
    Event,
    Lorebook,
    LoreEntry,
    MemoryNode,
    Message,
    Note,
    Run,
    Task,
    TaskRecord,
    TaskUsage,
)
from loops.statements import insert_rows
from studio import editing
from studio.models import Draft
from tests.benchmarks.files import Files
from tests.live import until
from tests.stand_ins.model import calls, finalizes

PRICED = {"input_price": 0.01, "output_price": 0.01}
_numbers = itertools.count()


def new_name():
    return f"n{next(_numbers)}"


def copy(row, changes):
    """Stores the row again for each dict of changes, many times faster than `bulk_create`."""
    fields = [each for each in row._meta.concrete_fields if each is not row._meta.auto_field]
    usual = [each.get_db_prep_save(getattr(row, each.attname), connection) for each in fields]
    places = {each.attname: (index, each) for index, each in enumerate(fields)}

    def changed(change):
        values = usual.copy()
        for name, value in change.items():
            index, field = places[name]
            values[index] = field.get_db_prep_save(value, connection)
        return values

    insert_rows(type(row), tuple(each.column for each in fields), map(changed, changes))


class Team:
    """`new(word)` gives the id that follows that word in an address. `chat` and `book` are the large ones."""

    def __init__(self, api, web, mcp, seed=0):
        self.api, self.web, self.mcp, self.files = api, web, mcp, Files(seed)
        self.model, self.connection = api.connect(**PRICED)
        self.page = web.page(f"<h1>News</h1><p>{self.files.text(2000)}</p>")
        self.hook = web.page({"ok": True})
        results = [{"title": self.files.text(5), "url": self.page.url, "content": self.files.text()}] * 10
        search = {"provider": "searxng", "url": web.page({"results": results}).url}
        api.patch("/team", default_connection=self.connection, search=search)
        self.profile = self.new("profiles")
        (browser := Client()).force_login(api.actor.user, "django.contrib.auth.backends.ModelBackend")
        self.cookies = {"sessionid": browser.cookies["sessionid"].value, "csrftoken": "t" * 32}
        options = {"cookies": self.cookies, "headers": {"X-CSRFToken": "t" * 32}, "trust_env": False}
        self.pages = httpx.Client(base_url=api.server.url, timeout=120, **options)

    def upload(self, name, content, **query):
        return self.api.ok("POST", "/imports", params={"name": name, **query}, content=content, timeout=120).json()[
            "id"
        ]

    def send(self, chat, text="Go on."):
        return self.api.post(f"/chats/{chat}/messages", text=text)

    def ask(self, chat, *steps):
        self.model.add(*steps)
        run = self.api.wait(self.send(chat, self.files.text(20))["run"])
        assert run["status"] == "completed", run
        return run["id"]

    def settle(self):
        until(lambda: not Run.objects.filter(status__in=Run.OPEN, waiting=False).exists(), 120)

    def fill(self, size, timed=lambda name, work: work()):
        """Ten runs and ten messages for each task, and a lore entry and a memory node."""
        chat, book, graph = self.files.chat(10 * size), self.files.lorebook(size), self.files.memory(size)
        self.chat = timed("import a chat", lambda: self.upload("long.jsonl", chat))
        self.book = timed("import a lorebook", lambda: self.upload("world.json", book))
        timed("import a memory graph", lambda: self.upload("graph.json", graph, chat=self.chat))
        self.api.patch(f"/chats/{self.chat}", profile=self.profile, lorebooks=[self.book])
        timed("first run in the long chat", lambda: self.ask(self.chat))
        self.task = self.new("tasks")
        self.model.add(*[calls("chat_read_range", start=0, end=3)] * 4, finalizes(self.files.text()))
        self.run = self.api.fire({"id": self.task})["id"]
        with transaction.atomic():
            self._add_history(self._add_tasks(size), 10 * size)
            entry = AuditEntry.objects.filter(team=self.api.actor.team).last()
            copy(entry, [{}] * size)

    def _add_tasks(self, count):
        """Each in a chat of its own, and due some time tomorrow."""
        task = Task.objects.get(pk=self.task)
        keys = [f"{self.files.random.getrandbits(32):08x}" for _ in range(count - 1)]
        keys = [*dict.fromkeys(keys)]
        times = [timezone.now() + timedelta(days=1 + self.files.random.random()) for _ in keys]
        copy(task.chat, ({"title": self.files.text(4), "length": 0} for _ in keys))
        alarms = ({"name": key, "args": repr(key), "next_run": at} for key, at in zip(keys, times, strict=True))
        copy(Schedule.objects.get(pk=task.schedule_id), alarms)
        columns = {"id": keys, "next_fire_at": times, "prompt": [self.files.text(12) for _ in keys]}
        columns |= {"chat_id": newest(Chat, len(keys)), "schedule_id": newest(Schedule, len(keys))}
        copy(task, (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)))
        return list(zip(keys, columns["chat_id"], strict=True))

    def _add_history(self, tasks, count):
        """Over four weeks. Half of the runs are those of one busy task, and each has 22 events."""
        run, now = Run.objects.get(pk=self.run), timezone.now()
        owners = [self.files.random.choice(tasks) if n % 2 else (run.task_id, run.chat_id) for n in range(count)]
        times = [now - timedelta(days=28) * (1 - n / count) for n in range(count)]
        rows = (
            {"task_id": task, "chat_id": chat, **dict.fromkeys(("due_at", "started_at", "finished_at"), at)}
            for (task, chat), at in zip(owners, times, strict=True)
        )
        copy(run, rows)
        ids = newest(Run, count)
        rows = [{"run_id": pk, "task_id": task, "at": at} for pk, (task, _), at in zip(ids, owners, times, strict=True)]
        copy(TaskRecord.objects.get(run=run), rows)
        copy(Charge.objects.filter(run_id=run.pk).first(), rows)
        usage = TaskUsage.objects.get(task_id=run.task_id)
        days = Counter((row["task_id"], row["at"].date()) for row in rows if row["at"].date() < usage.day)
        copy(usage, ({"task_id": task, "day": day, "microcredits": 9 * n} for (task, day), n in days.items()))
        copy(DailyUsage.objects.get(kind="task"), ({"day": day} for day in {day for _, day in days}))
        assert run.events.count() >= 20
        with connection.cursor() as cursor:
            events, runs = Event._meta.db_table, Run._meta.db_table
            cursor.execute(
                f"INSERT INTO {events} (run_id, seq, at, type, json) SELECT r.id, e.seq, r.due_at, e.type, e.json "
                f"FROM {runs} r CROSS JOIN {events} e WHERE e.run_id = %s AND r.id BETWEEN %s AND %s",
                [run.pk, ids[0], ids[-1]],
            )

    def new(self, word, name=None):
        api, name = self.api, name or new_name()
        bodies = {
            "chats": lambda: {"profile": self.profile},
            "connections": lambda: {"name": name, "base_url": self.model.base_url, "model": self.model.name, **PRICED},
            "http-services": lambda: {"name": name, "url": self.hook.url},
            "invitations": dict,
            "mcp-servers": lambda: {"name": name, "url": self.mcp.url},
            "notifiers": lambda: {"name": name, "url": self.hook.url.replace("http", "json")},
            "prompts": lambda: {"name": name, "text": self.files.text()},
            **dict.fromkeys(("presets", "profiles", "tokens"), lambda: {"name": name}),
        }
        word = {"http": "http-services", "mcp": "mcp-servers", "studio": "drafts"}.get(word, word)
        return api.post(f"/{word}", **bodies[word]())["id"] if word in bodies else getattr(self, f"_{word}")()

    def _approvals(self):
        waiting = Run.objects.create(team=self.api.actor.team, kind="chat", chat_id=self.chat, status="completed")
        return Approval.objects.create(team=waiting.team, run=waiting, tool="depot_order", arguments={}).pk

    def _cases(self):
        return self.api.post("/studio/cases", run=self.ask(self.chat))["id"]

    def _characters(self):
        character = self.upload("card.json", self.files.card())
        self.pages.post(f"/characters/{character}/avatar/import", files={"picture": self.files.picture()})
        return character

    def _drafts(self):
        """With one change kept and one dropped."""
        draft = Draft.objects.get(pk=self.api.post("/studio/drafts", profile=self.profile)["id"])
        editing.set_field(draft, "system_prompt", self.files.text())
        editing.set_field(draft, "max_rounds", 7)
        self.api.post(f"/studio/drafts/{draft.pk}/drop", field="max_rounds")
        return draft.pk

    def _entries(self):
        save_entry(self.api.actor, Lorebook.objects.get(pk=self.book), None, {"content": self.files.text()})
        return newest(LoreEntry)[0]

    def _lorebooks(self):
        return self.upload("few.json", self.files.lorebook(3))

    def _links(self):
        return MemoryNode.objects.filter(chat=self.chat).first().pk

    def _members(self):
        return self.api.colleague().actor.membership.pk

    def _memory(self):
        return self.api.post(f"/chats/{self.chat}/memory", title=new_name(), links=[self._links()])["id"]

    def _messages(self):
        """A reply with two swipes."""
        self.ask(self.chat)
        self.api.wait(self.api.post(f"/chats/{self.chat}/generate", type="swipe")["run"])
        return Message.objects.filter(chat=self.chat).latest("floor").pk

    def _notes(self):
        return Note.objects.create(chat_id=self.chat, text=self.files.text(12)).pk

    def _runs(self):
        return self.ask(self.chat)

    def _tasks(self):
        """It has run once, so that it can be fired again."""
        task = self.send(self.new("chats"), f"/loop 1d {self.files.text(12)} --durable")["task"]
        self.api.turn(task)
        return task["id"]


def newest(model, count=1):
    """The last ids, oldest first."""
    return list(model.objects.order_by("-pk").values_list("pk", flat=True)[:count])[::-1]
