"""The forms' fields. Their rules are the services'."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.conf import settings
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from loops.models import Role

ROLES = [(role.value, capfirst(role.label)) for role in Role]


@cache
def _zone_list() -> SafeString:
    names = sorted(name for name in available_timezones() if "/" in name or name == "UTC")
    return format_html('<datalist id="zones">{}</datalist>', format_html_join("", '<option value="{}">', zip(names)))


class ZoneInput(forms.TextInput):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        attrs = {"list": "zones", "autocomplete": "off", **(attrs or {})}
        return format_html("{}{}", super().render(name, value, attrs, renderer), _zone_list())


class SecretField(forms.CharField):
    """Never sent back. htmx keeps the browser's own input through a swap, so nothing has to be typed again."""

    def __init__(self, *, autocomplete: str = "new-password", **options: Any) -> None:
        super().__init__(widget=forms.PasswordInput({"hx-preserve": True, "autocomplete": autocomplete}), **options)


class NewPasswordForm(forms.Form):
    password = SecretField(
        label=_("Password"), strip=False, help_text=_("At least 8 characters, and not a common one.")
    )
    repeated = SecretField(label=_("Password again"), strip=False)

    def clean_repeated(self) -> str:
        if self.cleaned_data["repeated"] != self.data.get("password"):
            raise forms.ValidationError(_("The two passwords differ."))
        return self.cleaned_data["repeated"]


class NewUserForm(NewPasswordForm):
    field_order = ["username"]
    username = forms.CharField(
        label=_("User name"),
        widget=forms.TextInput({"autofocus": True, "autocomplete": "username", "autocapitalize": "none"}),
    )


class JoinForm(NewUserForm):
    time_zone = forms.CharField(required=False, widget=forms.HiddenInput({"data-time-zone": True}))


class PasswordForm(NewPasswordForm):
    field_order = ["current"]
    current = SecretField(label=_("Current password"), strip=False, autocomplete="current-password")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.fields["password"].label = _("New password")


class NewTeamForm(forms.Form):
    name = forms.CharField(label=_("Team name"))
    time_zone = forms.CharField(
        label=_("Time zone"),
        widget=ZoneInput({"data-time-zone": True}),
        help_text=_("Schedules and the daily limit follow it."),
    )


class ClaimForm(NewTeamForm, NewUserForm):
    field_order = ["username", "password", "repeated"]


class PreferencesForm(forms.Form):
    language = forms.ChoiceField(
        label=_("Language"), required=False, choices=[("", _("The browser's")), *settings.LANGUAGES]
    )
    time_zone = forms.CharField(
        label=_("Time zone"), required=False, widget=ZoneInput, help_text=_("Leave it empty to use the team's.")
    )


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Name of a new token"), help_text=_("Say where it will be used, such as “CI”."))
