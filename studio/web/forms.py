"""These only read what was typed. The limits are the services'."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from studio.models import Case


class NameForm(forms.Form):
    name = forms.CharField(label=_("Name of the new profile"), required=False)


class GoalForm(forms.Form):
    goal = forms.CharField(
        label=_("Goal"),
        initial=_("Make every test case pass."),
        help_text=_("The test cases decide when it is done. The goal tells the studio what to aim for and to keep."),
        widget=forms.Textarea({"rows": 3}),
    )
    max_credits = forms.DecimalField(
        label=_("Credit cap"),
        initial=20,
        help_text=_("It ends before a request that would pass this. A credit is US$0.01."),
    )


class ExpectationsForm(forms.Form):
    completes = forms.BooleanField(label=_("It completes"), required=False)
    contains = forms.CharField(
        label=_("Its text contains"),
        help_text=_("One phrase a line. Case does not matter."),
        required=False,
        widget=forms.Textarea({"rows": 2}),
    )
    max_rounds = forms.IntegerField(label=_("Rounds, at most"), required=False)
    max_credits = forms.FloatField(label=_("Credits, at most"), required=False)
    calls = forms.MultipleChoiceField(label=_("It calls"), required=False, widget=forms.CheckboxSelectMultiple)
    avoids = forms.MultipleChoiceField(label=_("It avoids"), required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, data: Any, case: Case, tools: list[str]) -> None:
        expected = case.expectations
        super().__init__(data, initial=expected | {"contains": "\n".join(expected["contains"])})
        for name in ("calls", "avoids"):
            field: Any = self.fields[name]
            field.choices = [(tool, tool) for tool in dict.fromkeys([*tools, *expected[name]])]

    def clean_contains(self) -> list[str]:
        return [line for line in self.cleaned_data["contains"].splitlines() if line.strip()]
