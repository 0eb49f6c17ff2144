"""The forms of services and notifiers. Their limits and rules are the services' own."""

from collections.abc import Awaitable, Callable
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from loops.db import in_thread
from loops.later import Later
from loops.outbound.services import METHODS
from loops.web.pages import PageRequest, go_to, posted, shown_on

# htmx keeps the typed secret in place when the form comes back with an error, so no answer has to hold it.
_SECRET = {"hx-preserve": "true", "autocomplete": "off", "spellcheck": "false", "class": "mono"}


class Unechoed(forms.Widget):
    """Readable while it is typed, so that a slip can be mended, and never sent back."""

    def format_value(self, value: Any) -> None:
        return None


class SecretLine(Unechoed, forms.TextInput):
    pass


class SecretLines(Unechoed, forms.Textarea):
    pass


class MethodBoxes(forms.CheckboxSelectMultiple):
    template_name = "reach/methods.html"


class HeadersField(forms.CharField):
    widget = SecretLines(_SECRET | {"rows": "2", "placeholder": "Authorization: Bearer …"})

    def clean(self, value: Any) -> dict[str, str]:
        lines = [line.partition(":") for line in super().clean(value).split("\n") if line.strip()]
        if not all(colon for _name, colon, _value in lines):
            raise forms.ValidationError(_("Write each header on a line of its own, as Name: value."))
        headers = {name.strip(): value.strip() for name, _colon, value in lines}
        if len(set(map(str.lower, headers))) < len(lines):
            raise forms.ValidationError(_("A header is given twice."))
        return headers


class ServiceForm(forms.Form):
    """`only` names the fields that apply, in order."""

    name = forms.CharField(label=_("Name"), help_text=_("Its tools' names start with this. It cannot change later."))
    url = forms.CharField(label=_("URL"), widget=forms.TextInput({"inputmode": "url", "placeholder": "https://"}))
    token = forms.CharField(
        label=_("Access token"),
        help_text=_("Stored encrypted and never shown again. Leave it empty for public projects."),
        required=False,
        widget=forms.PasswordInput(_SECRET),
    )
    headers = HeadersField(
        label=_("Secret headers"),
        help_text=_("One on each line. Stored encrypted, never shown again, and never shown to the model."),
        required=False,
    )
    forget_headers = forms.BooleanField(label=_("Remove the stored headers"), required=False)
    methods = forms.MultipleChoiceField(
        label=_("Allowed methods"),
        help_text=_("All but GET and HEAD can change things, so each such call asks for approval."),
        choices=[(each, each) for each in METHODS],
        initial=["GET"],
        widget=MethodBoxes,
    )
    description = forms.CharField(
        label=_("What the agent should know"),
        help_text=_("What this service is, and which paths are useful."),
        required=False,
        widget=forms.Textarea({"rows": "4"}),
    )

    def __init__(self, request: PageRequest, only: list[str], initial: dict[str, Any]) -> None:
        super().__init__(posted(request), initial=initial)
        self.fields = {name: self.fields[name] for name in only}

    def given(self) -> dict[str, Any]:
        """Blank headers keep the stored ones."""
        given = dict(self.cleaned_data)
        if not (given.pop("forget_headers", False) or given.get("headers")):
            given.pop("headers", None)
        return given


class NotifierForm(forms.Form):
    name = forms.CharField(label=_("Name"), help_text=_("One word. A task uses it with --notify NAME."))
    url = forms.CharField(
        label=_("Apprise URL"),
        help_text=_("Where the messages go: see the examples below. Stored encrypted and never shown again."),
        widget=SecretLine(_SECRET | {"inputmode": "url", "autocapitalize": "none"}),
    )
    default = forms.BooleanField(
        label=_("Make it the team's default"),
        help_text=_("The default notifier hears of every task's pause and stop, and of an expiry a day ahead."),
        required=False,
    )


def form_page(
    request: PageRequest, template: str, form: forms.Form, save: Callable[[], Awaitable[str]], **context: Any
) -> HttpResponse:
    """A page whose form is saved over the network. `save` returns the address to go to."""

    def show() -> HttpResponse:
        alone = form.is_bound and request.htmx
        shown = "reach/form.html" if alone else template
        return render(request, shown, {"form": form, **context}, status=422 if form.is_bound else 200)

    async def saved() -> HttpResponse:
        with shown_on(form):
            return go_to(request, await save())
        return await in_thread(show)

    return Later(saved) if form.is_valid() else show()
