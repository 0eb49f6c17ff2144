"""The form of a model connection. Its rules are in `loops.teams.connections`."""

from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from loops.access import Actor
from loops.llm.presets import Preset
from loops.models import Connection
from loops.teams.connections import ConnectionFields, fields_of
from loops.teams.trying import has_real_model
from loops.web.accounts.forms import SecretField

PRICES = ("input_price", "cached_input_price", "output_price")


class RowChoice(forms.TypedChoiceField):
    """The id of one of some named rows, or None."""

    def __init__(self, **options: Any) -> None:
        super().__init__(coerce=int, empty_value=None, required=False, **options)

    def offer(self, rows: QuerySet[Any], unset: str | None = None) -> None:
        self.choices = [("", unset or _("None")), *rows.order_by("name").values_list("pk", "name")]


class ConnectionForm(forms.Form):
    base_url = forms.CharField(
        label=_("Base URL"), widget=forms.URLInput({"placeholder": "https://api.example.com/v1"})
    )
    api_key = SecretField(
        label=_("API key"), required=False, help_text=_("It is stored encrypted, and never shown again.")
    )
    drop_key = forms.BooleanField(label=_("Remove the stored key"), required=False)
    model = forms.CharField(label=_("Model"), widget=forms.TextInput({"list": "models", "autocomplete": "off"}))
    input_price = forms.DecimalField(label=_("Input"), required=False)
    cached_input_price = forms.DecimalField(label=_("Cached input"), required=False)
    output_price = forms.DecimalField(label=_("Output"), required=False)
    estimate = forms.BooleanField(
        label=_("I do not know the prices"),
        required=False,
        help_text=_("qloop uses the cost that the provider reports, or else counts a credit for 10,000 tokens."),
    )
    name = forms.CharField(label=_("Name"), required=False, help_text=_("Empty: the model's name."))
    wire = forms.ChoiceField(
        label=_("Protocol"),
        choices=[("chat", "Chat Completions"), ("responses", "Responses")],
        help_text=_("Most providers speak Chat Completions. OpenAI's reasoning models need Responses."),
    )
    context_window = forms.IntegerField(
        label=_("Context window in tokens"), required=False, help_text=_("Empty: what qloop knows of the model.")
    )
    concurrency = forms.IntegerField(label=_("Requests at once"), help_text=_("Further ones wait for their turn."))
    fallback = RowChoice(label=_("Fallback"), help_text=_("Answers when this connection keeps failing."))
    default = forms.BooleanField(label=_("Make it the team's default model"), required=False)

    def __init__(self, data: Any, actor: Actor, connection: Connection | None, preset: Preset | None) -> None:
        if connection:
            initial = fields_of(connection)
            initial |= {
                name: f"{price.normalize():f}" for name in PRICES if isinstance(price := initial[name], Decimal)
            }
        else:
            start = preset or Preset("", "", "")
            initial = {"base_url": start.base_url, "wire": start.wire, "concurrency": start.concurrency}
            initial |= dict.fromkeys(PRICES, 0 if start.local else None)
            initial["default"] = not has_real_model(actor.team)
        super().__init__(data, initial=initial)
        others = actor.all(Connection).exclude(wire="demo").exclude(pk__in=[connection.pk] if connection else [])
        self.fields["fallback"].offer(others)  # type: ignore[attr-defined]
        if connection and connection.sealed_api_key:
            hint = _("A key is stored. Leave this empty to keep it. If you change the base URL, enter it again.")
            self.fields["api_key"].help_text = hint
        elif preset and not preset.needs_key:
            self.fields["api_key"].help_text = _("A local server usually needs none.")

    def given(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in ConnectionFields.model_fields}
        given["api_key"] = given["api_key"] or ("" if self.cleaned_data["drop_key"] else None)
        given["model"] = given["model"] or "?"  # only the list of models is asked for without one
        return given | {"name": given["name"] or given["model"][:100]}
