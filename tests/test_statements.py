from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from loops.models import Run, Team
from loops.statements import Select, Update, insert, update


@Select
def runs_due(ids, before):
    return Run.objects.select_related("team", "chat").filter(pk__in=ids, due_at__lt=before).order_by("pk")


@Select
def inputs(team_id):
    return Run.objects.filter(team_id=team_id).order_by("pk").values_list("input", "attended", "due_at")


@Update
def add_rounds(run_id, count):
    return Run.objects.filter(pk=run_id), {"rounds": F("rounds") + count}


@pytest.fixture
def runs(db):
    team = Team.objects.create(name="it's 100%")
    return [insert(Run(team=team, kind="chat", input={"n": n}, attended=True)) for n in range(5)]


def fields(row):
    return {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_a_compiled_query_gives_what_the_orm_gives(runs, count, django_assert_num_queries):
    ids = [run.pk for run in runs[:count]]
    with django_assert_num_queries(1):
        found = runs_due(ids, timezone.now() + timedelta(seconds=1))
        assert (found[0].team.name, found[0].chat) == ("it's 100%", None)
    assert (
        [*map(fields, found)]
        == [*map(fields, Run.objects.filter(pk__in=ids).order_by("pk"))]
        == [*map(fields, runs[:count])]
    )
    assert runs_due(ids, runs[0].due_at) == []


def test_values_come_back_in_their_python_types(runs):
    assert inputs.first(runs[0].team_id) == ({"n": 0}, True, runs[0].due_at)


def test_updates_change_only_their_row_and_fields(runs):
    runs[0].why, runs[0].reply = {"a": "é"}, "not saved"
    update(runs[0], "why")
    assert add_rounds(runs[0].pk, 3) == 1
    assert list(Run.objects.order_by("pk").values_list("why", "reply", "rounds")[:2]) == [
        ({"a": "é"}, "", 3),
        (None, "", 0),
    ]
