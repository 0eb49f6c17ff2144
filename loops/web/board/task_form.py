"""The fields that stand for a `/loop` line. The line's own parser judges them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from loops.access import Actor
from loops.models import Notifier, Profile, Task
from loops.scheduling.blanks import blanks_of
from loops.scheduling.edits import settings_of
from loops.scheduling.line import LineError
from loops.validation import FieldRefusal
from loops.web.accounts.forms import ZoneInput
from loops.web.declared import Guarded

# The fields that only some kinds of schedule use. The first is the schedule itself.
_USED_BY = {
    "fixed": ("interval", "watch_url", "select"),
    "self_paced": (),
    "cron": ("cron", "watch_url", "select"),
    "once": ("at",),
}
_ALWAYS = ("prompt", "time_zone", "max_turns", "max_credits", "notify")
MODES = [("fixed", _("Interval")), ("self_paced", _("Self-paced")), ("cron", _("Cron")), ("once", _("Once"))]
LIFETIMES = [
    ("chat", _("7 days, or until its chat is closed")),
    ("days", _("A number of days")),
    ("forever", _("Until it is stopped")),
]


def _text(label: Any, help_text: Any = "", **attributes: Any) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, widget=forms.TextInput(attributes))


class TaskForm(Guarded):
    prompt = forms.CharField(
        label=_("Prompt"),
        help_text=_("What each run should do, or the /name of a saved prompt. Left empty, it is the team's task list."),
        required=False,
        widget=forms.Textarea(
            {"rows": 4, "autofocus": True, "placeholder": _("Check the deploy, and say what changed.")}
        ),
    )
    profile = forms.ModelChoiceField(
        Profile.objects.none(),
        label=_("Profile"),
        help_text=_("Its model and tools. The task gets a new, shared chat."),
        required=False,
        empty_label=_("The team's default"),
    )
    mode = forms.ChoiceField(label=_("Schedule"), choices=MODES, initial="fixed")
    interval = _text(_("Every"), _("Such as 5m, 2h or 1d. The first run starts at once."))
    cron = _text(_("Cron line"), _("Minute, hour, day, month, weekday: 0 9 * * 1-5 is 09:00 on weekdays."))
    at = _text(_("At"), type="datetime-local", step="any")
    time_zone = forms.CharField(label=_("Time zone"), required=False, widget=ZoneInput)
    max_turns = _text(_("Turn cap"), _("It stops after this many runs."), inputmode="numeric", placeholder=_("No cap"))
    max_credits = _text(
        _("Credit cap"),
        _("It stops once it has spent this. A credit is US$0.01."),
        inputmode="decimal",
        placeholder=_("No cap"),
    )
    lifetime = forms.ChoiceField(label=_("Lifetime"), choices=LIFETIMES, initial="chat")
    days = _text(_("Days from now"), inputmode="numeric")
    watch_url = _text(
        _("Watch a page"),
        _("It runs only when this address has changed; checks are free."),
        inputmode="url",
        placeholder="https://",
    )
    select = _text(_("Only this part"), _("A CSS selector for HTML, or JMESPath for JSON."))
    notify = forms.ChoiceField(
        label=_("Notify"), help_text=_("Gets the agent's messages, and hears of failures."), required=False
    )

    def __init__(self, actor: Actor, data: Any, *, like: Task | None = None, editing: bool = False) -> None:
        initial = {"interval": "10m", "days": "30", "time_zone": actor.time_zone} | (_initial(like) if like else {})
        super().__init__(data, initial=initial | ({"lifetime": "keep"} if editing else {}))
        self.guard(like and settings_of(like))
        fields: dict[str, Any] = self.fields
        names = actor.all(Notifier).order_by("name").values_list("name", flat=True)
        fields["notify"].choices = [("", _("Nobody")), *((name, name) for name in names)]
        if not names:
            fields["notify"].help_text = _("The team has no notifier yet. An owner can add one under Settings.")
        fields["profile"].queryset = actor.all(Profile).filter(listed=True).only("name").order_by("name")
        if editing:
            fields["lifetime"].choices = [("keep", _("Keep it as it is")), *LIFETIMES]
            fields["interval"].help_text = _("Such as 5m, 2h or 1d.")
            del fields["profile"]

    def clean(self) -> None:
        typed = self.cleaned_data
        needed = [*_USED_BY.get(typed.get("mode", ""), ())[:1], *(["days"] if typed.get("lifetime") == "days" else [])]
        for name in needed:
            if not typed.get(name):
                self.add_error(name, _("This is required."))

    @property
    def keeps_lifetime(self) -> bool:
        return self.cleaned_data["lifetime"] == "keep"

    @property
    def blanks(self) -> dict[str, str]:
        """The arguments of `compose`."""
        typed = self.cleaned_data
        durable = {"chat": "", "days": f"{typed['days'].removesuffix('d')}d"}.get(typed["lifetime"], "forever")
        return {name: typed[name] for name in (*_ALWAYS, *_USED_BY[typed["mode"]])} | {"durable": durable}

    @contextmanager
    def naming_the_field(self) -> Iterator[None]:
        """Nobody here typed a line, so an error goes to the field that holds the word, without an example line."""
        try:
            yield
        except LineError as error:
            word = re.sub(r"^--[\w-]+[ =]", "", error.word).strip("\"'")
            holders = [name for name, value in self.blanks.items() if word and value == word]
            field = holders[0].replace("durable", "days") if len(holders) == 1 else ""
            raise FieldRefusal({field: error.reason}) from None


def _initial(task: Task) -> dict[str, Any]:
    blanks = {name: value for name, value in blanks_of(task).items() if value}
    durable = blanks.pop("durable", "")
    lifetime = {"": "chat", "forever": "forever"}.get(durable, "days")
    days = {"days": durable.removesuffix("d")} if lifetime == "days" else {}
    return {**blanks, **days, "mode": task.mode, "lifetime": lifetime, "profile": task.chat.profile_id}
