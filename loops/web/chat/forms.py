"""A chat's settings in plain words. `ChatFields` holds their limits."""

from typing import Any

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from loops.access import Actor
from loops.chat.chats import ChatFields
from loops.models import Character, Chat, Connection, Lorebook, Preset, Profile
from loops.validation import checked

SWITCH = forms.CheckboxInput({"class": "switch", "role": "switch"})
LINES = forms.Textarea({"rows": 3})
TEAM_DEFAULT = _("The team's default")


def _link(label: Any, blank: Any, help_text: Any = "") -> forms.TypedChoiceField:
    choices = [("", blank)]
    return forms.TypedChoiceField(
        label=label, help_text=help_text, choices=choices, coerce=int, empty_value=None, required=False
    )


class ChatForm(forms.Form):
    title = forms.CharField(label=_("Title"), required=False, help_text=_("If empty, the next message names the chat."))
    shared = forms.BooleanField(
        label=_("Share with the team"),
        help_text=_("Every member can then read it, with its traces and notes, and editors can write in it."),
        required=False,
        widget=SWITCH,
    )
    profile = _link(
        _("Profile"), _("The default"), _("The agent's prompt, tools and limits. A character's override wins over it.")
    )
    loop_enabled = forms.BooleanField(
        label=_("Run the agent before each reply"),
        help_text=_("When off, the reply model answers alone, with no tools. Tasks always run the agent."),
        required=False,
        widget=SWITCH,
    )
    reply_connection = _link(
        _("Reply model"), TEAM_DEFAULT, _("Writes the answer when the agent only researches, or is switched off.")
    )
    reply_preset = _link(_("Reply preset"), TEAM_DEFAULT, _("Its sampling settings and framing text."))
    character = _link(_("Character"), _("None"), _("Who the replies are written as."))
    user_name = forms.CharField(label=_("Your name in this chat"), required=False)
    persona = forms.CharField(
        label=_("Your persona"), help_text=_("Who you are in the story."), required=False, widget=LINES
    )
    authors_note = forms.CharField(
        label=_("Author's note"), help_text=_("Guidance that is put into every prompt."), required=False, widget=LINES
    )
    authors_note_depth = forms.IntegerField(
        label=_("Messages after the author's note"), help_text=_("The fewer, the more weight it has.")
    )
    lorebooks = forms.TypedMultipleChoiceField(
        label=_("Lorebooks"),
        help_text=_("Besides the character's own, and those that are on for the whole team."),
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    extract_every = forms.IntegerField(
        label=_("Extract memories every … messages"),
        help_text=_("0 is off. Each extraction is a run, and costs credits."),
    )

    def __init__(self, actor: Actor, chat: Chat, data: Any = None) -> None:
        initial = {name: chat.serializable_value(name) for name in self.base_fields if name != "lorebooks"}
        super().__init__(data, initial=initial | {"lorebooks": list(chat.lorebooks.values_list("pk", flat=True))})
        offered: dict[str, Any] = {
            "profile": actor.all(Profile).filter(Q(listed=True) | Q(pk=chat.profile_id)),
            "character": actor.all(Character),
            "reply_connection": actor.all(Connection),
            "reply_preset": actor.all(Preset),
            "lorebooks": actor.all(Lorebook),
        }
        for name, rows in offered.items():
            field: Any = self.fields[name]
            field.choices = [*field.choices, *rows.order_by("name").values_list("pk", "name")]
        self.fields["shared"].disabled = chat.shared and chat.author_id != actor.user.pk

    def changes(self) -> ChatFields:
        return checked(ChatFields, {name: self.cleaned_data[name] for name in self.changed_data})
