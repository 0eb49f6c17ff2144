"""A chat's settings in plain words. `ChatFields` holds their limits."""

from typing import Any

from django import forms
from django.db.models import Model
from django.utils.translation import gettext_lazy as _

from loops.access import Actor
from loops.chat.chats import ChatFields, fields_of
from loops.models import Character, Chat, Connection, Lorebook, Preset, Profile
from loops.validation import checked
from loops.web.declared import GuardedForm, switch
from loops.web.library.picker import Picker

LINES = forms.Textarea({"rows": 3})


def _link(label: Any, help_text: Any) -> forms.ModelChoiceField[Any]:
    return forms.ModelChoiceField(
        None, label=label, help_text=help_text, empty_label=_("The team's default"), required=False
    )


class ChatForm(GuardedForm):
    title = forms.CharField(label=_("Title"), required=False, help_text=_("If empty, the next message names the chat."))
    shared = forms.BooleanField(
        label=_("Share with the team"),
        help_text=_("Every member can then read it, with its traces and notes, and editors can write in it."),
        required=False,
        widget=switch(),
    )
    profile = _link(_("Profile"), _("The agent's prompt, tools and limits. A character's override wins over it."))
    loop_enabled = forms.BooleanField(
        label=_("Run the agent before each reply"),
        help_text=_("When off, the reply model answers alone, with no tools. Tasks always run the agent."),
        required=False,
        widget=switch(),
    )
    reply_connection = _link(
        _("Reply model"), _("Writes the answer when the agent only researches, or is switched off.")
    )
    reply_preset = _link(_("Reply preset"), _("Its sampling settings and framing text."))
    character = _link(_("Character"), _("Who the replies are written as."))
    user_name = forms.CharField(
        label=_("Your name in this chat"), help_text=_("What {{user}} stands for."), required=False
    )
    persona = forms.CharField(
        label=_("Your persona"), help_text=_("Who you are in the story."), required=False, widget=LINES
    )
    authors_note = forms.CharField(
        label=_("Author's note"), help_text=_("Guidance that is put into every prompt."), required=False, widget=LINES
    )
    authors_note_depth = forms.IntegerField(
        label=_("Messages after the author's note"), help_text=_("The fewer, the more weight it has.")
    )
    lorebooks: forms.ModelMultipleChoiceField = forms.ModelMultipleChoiceField(
        None,
        label=_("Lorebooks"),
        help_text=_("Besides the character's own, and those that are on for the whole team."),
        required=False,
    )
    extract_every = forms.IntegerField(
        label=_("Extract memories every … messages"),
        help_text=_("0 is off. Each extraction is a run, and costs credits."),
    )

    def __init__(self, actor: Actor, chat: Chat, data: Any = None) -> None:
        super().__init__(data, fields_of(chat))
        usual = _("Built-in story research") if chat.character_id else _("The team's default")
        offered: dict[str, tuple[Any, Picker | None]] = {
            "profile": (Profile, Picker(actor, "profiles", usual)),
            "character": (Character, Picker(actor, "characters", _("None"))),
            "lorebooks": (Lorebook, Picker(actor, "lorebooks", many=True)),
            "reply_connection": (Connection, None),
            "reply_preset": (Preset, None),
        }
        for name, (model, picker) in offered.items():
            field: Any = self.fields[name]
            field.widget = picker or field.widget
            field.queryset = actor.all(model).order_by("name")
        self.fields["shared"].disabled = chat.shared and chat.author_id != actor.user.pk
        self.fields["user_name"].widget.attrs["placeholder"] = chat.author.username

    def chat_fields(self) -> ChatFields:
        given = {name: value.pk if isinstance(value, Model) else value for name, value in self.changes.items()}
        if "lorebooks" in given:
            given["lorebooks"] = [book.pk for book in given["lorebooks"]]
        return checked(ChatFields, given)
