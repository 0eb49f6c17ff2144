import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.errors import Refusal
from loops.formats.card import Card, write_card_json
from loops.formats.profile import BUILT_IN_TOOLS, ProfileFile, write_profile
from loops.formats.read import read_file
from tests.formats.files import card, read

ALL_ON = {space: dict.fromkeys(verbs, True) for space, verbs in BUILT_IN_TOOLS.items()}


def loop(**settings):
    return read({"mode": "loop", **settings})


def overriding(orchestrator):
    return read(card(extensions={"orchestrator": orchestrator}))


def exported(character):
    return json.loads(write_card_json(character))["data"]["extensions"].get("orchestrator")


def test_a_luker_profile_has_its_defaults_and_gives_a_capsule():
    assert loop().fields == {
        "max_rounds": 20,
        "wall_clock_budget_ms": 300_000,
        "tool_timeout_ms": 30_000,
        "output": "capsule",
        "tools": ALL_ON,
        "capsule_inject": {"position": "in_chat", "depth": 0, "role": "system", "instruction": ""},
    }
    assert loop(system_prompt="").fields["system_prompt"] == ""


def test_values_out_of_range_are_changed_with_a_warning():
    profile = loop(max_rounds=80, wall_clock_budget_ms=10**9, capsule_inject={"position": "ANTop"})
    assert (profile.fields["max_rounds"], profile.fields["wall_clock_budget_ms"]) == (50, 3_600_000)
    assert [each.split()[0] for each in profile.warnings] == [
        "max_rounds",
        "wall_clock_budget_ms",
        "capsule_inject.position",
    ]
    with pytest.raises(Refusal, match="max_rounds"):
        loop(max_rounds="many")


def test_a_switch_is_off_only_when_false_in_either_layout():
    tools = {"chat": {"search": False, "read_range": 0}, "note": {"open": False}, "custom": {"search_visit": False}}
    switches = loop(tools=tools).fields["tools"]
    off = [f"{space}.{verb}" for space, group in switches.items() for verb, on in group.items() if not on]
    assert off == ["note.add", "chat.search", "search.visit"]


def test_a_file_cannot_switch_on_other_tools_or_name_a_connection_by_id():
    profile = loop(tools={"deploy": {"run": True}}, qloop={"tools": {"memory": {"add": True}}}, connection=7)
    assert (profile.fields, profile.connection_name) == (loop().fields, "")
    assert "deploy.run, memory.add" in profile.warnings[0]


def test_other_modes_are_kept_with_a_warning():
    profile = read({"format": "luker_orchestrator_profile_v2", "mode": "agenda", "profile": {"planner": "Plan."}})
    assert (profile.fields, "agenda" in profile.warnings[-1]) == (loop().fields, True)
    assert read_file(write_profile(profile), "x").foreign["otherSettings"]["profile"] == {"planner": "Plan."}


@pytest.mark.parametrize("enabled", [True, False])
def test_an_override_is_read_from_both_layouts(enabled):
    original = {"override": {"mode": "loop", "loop": {"max_rounds": 4, "enabled": enabled}}}
    later = {"presetLibraries": {"loop": {"a": {}, "b": {"max_rounds": 4}}}, "activePresetIds": {"loop": "b"}}
    for mira in (overriding(original), overriding(later | {"overrideEnabled": {"loop": enabled}})):
        for each in (mira, read_file(write_card_json(mira), "x")):
            assert (each.override.fields["max_rounds"], bool(each.active_override)) == (4, enabled)


def test_a_card_set_to_another_mode_does_not_run_its_loop():
    assert overriding({"override": {"mode": "spec", "loop": {"enabled": True}}}).active_override is None


def test_an_override_is_written_in_both_layouts_beside_the_other_presets():
    mira = overriding({"presetLibraries": {"loop": {"a": {"notes": "Mine."}, "b": {"x": 1}}, "spec": {"s": {}}}})
    mira.override.fields["max_rounds"] = 9
    written = exported(mira)
    presets = written["presetLibraries"]
    assert (presets["loop"]["a"]["max_rounds"], written["override"]["loop"]["max_rounds"]) == (9, 9)
    assert (presets["loop"]["a"]["notes"], presets["loop"]["b"], presets["spec"]) == ("Mine.", {"x": 1}, {"s": {}})
    assert (written["override"]["mode"], written["overrideEnabled"]) == ("loop", {"loop": True})


def test_a_cleared_override_is_gone_from_the_export():
    mira = read_file(write_card_json(Card(name="Mira", override=loop())), "x")
    mira.override = None
    assert exported(mira) is None


FIELDS = st.fixed_dictionaries(
    {
        "system_prompt": st.text(" a\n猫"),
        "max_rounds": st.integers(1, 50),
        "wall_clock_budget_ms": st.integers(1000, 3_600_000),
        "tool_timeout_ms": st.integers(1000, 600_000),
        "output": st.sampled_from(["reply", "capsule"]),
        "tools": st.fixed_dictionaries(
            {space: st.fixed_dictionaries(dict.fromkeys(verbs, st.booleans())) for space, verbs in ALL_ON.items()}
        ),
        "capsule_inject": st.fixed_dictionaries(
            {
                "position": st.sampled_from(["before_prompt", "after_prompt", "in_chat"]),
                "depth": st.integers(0, 100),
                "role": st.sampled_from(["system", "user", "assistant"]),
                "instruction": st.text(" a"),
            }
        ),
    }
)


@given(FIELDS)
def test_a_profile_survives_a_file_and_a_card(fields):
    profile = ProfileFile(name="Scout", fields=fields, connection_name="Cheap", preset_name="Terse")
    assert read_file(write_profile(profile), "x") == profile
    assert read_file(write_card_json(Card(name="Mira", override=profile)), "x").active_override == profile
