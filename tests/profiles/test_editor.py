import re

from loops.models import Preset
from tests.formats.files import card
from tests.library.doors import edit, form_in, upload
from tests.stand_ins.model import finalizes


def new_profile(api, **fields):
    return f"/profiles/{api.post('/profiles', name='Scout', **fields)['id']}"


def test_the_form_saves_a_version_with_just_its_changes(api, pages):
    client, path = pages(api), new_profile(api, capsule_inject={"depth": 2})
    before, form = api.get(path), form_in(client.get(path), "max_rounds")
    form["tools"].remove("chat.search")
    assert client.post(path, data=form | {"max_rounds": 7, "capsule_inject_role": "user"}).status_code == 302
    before["tools"]["chat"]["search"], before["capsule_inject"]["role"] = False, "user"
    assert api.get(path) == before | {"max_rounds": 7, "version": 2}


def test_a_value_past_its_limit_keeps_the_rest_of_the_form(api, pages):
    answer = edit(pages(api), "/profiles/new", "max_rounds", name="Scout", max_rounds=51, system_prompt="Typed.")
    assert (answer.status_code, "Use 50 or less." in answer.text) == (422, True)
    pages(api).post("/profiles/new", data=form_in(answer, "max_rounds") | {"max_rounds": 50})
    assert api.items("/profiles")[-1]["system_prompt"] == "Typed."


def test_a_save_over_a_colleagues_change_loses_neither(api, pages):
    client, path = pages(api), new_profile(api)
    mine = form_in(client.get(path), "max_rounds") | {"system_prompt": "Mine."}
    api.colleague().patch(path, name="Spy", max_rounds=9, tools={"note": {"add": False}})
    caught = client.post(path, data=mine)
    assert (caught.status_code, api.get(path)["version"], "<ins>9</ins>" in caught.text) == (409, 2, True)
    client.post(path, data=form_in(caught, "max_rounds"))
    saved = api.get(path)
    assert [saved[name] for name in ("name", "system_prompt", "max_rounds")] == ["Spy", "Mine.", 9]
    assert saved["tools"]["note"] == {"add": False}


def test_versions_show_a_word_diff_and_restore_as_a_new_one(api, pages):
    client, path = pages(api), new_profile(api, system_prompt="Be brief.")
    api.patch(path, system_prompt="Be thorough.")
    assert "<del>brief</del><ins>thorough</ins>" in client.get(f"{path}/versions").text
    assert client.post(f"{path}/versions/1/restore-over/1").status_code == 409
    client.post(f"{path}/versions/1/restore-over/2")
    prompts = [each["settings"]["system_prompt"] for each in api.items(f"{path}/versions")]
    assert prompts == ["Be brief.", "Be thorough.", "Be brief."]
    assert api.post(f"{path}/duplicate")["name"] == "Scout 2"


def test_the_preview_places_the_capsule(api, pages):
    typed = {"position": "in_chat", "depth": 1, "role": "user", "instruction": "Use this:"}
    text = pages(api).post("/profiles/preview", data={f"capsule_inject_{key}": typed[key] for key in typed}).text
    assert re.search("old mill.*Use this:.*The capsule.*Who else", text, re.DOTALL)


def test_the_editors_settings_become_an_override_that_wins(api, pages):
    chat, mira = api.chat(finalizes("Yes.")), upload(api, card())["id"]
    path = f"/profiles/{chat.profile}"
    edit(pages(api), path, "max_rounds", system_prompt="As Mira.", to_override=1, character=mira)
    api.patch(chat.path, character=mira)
    chat.ask()
    assert ("As Mira." in chat.model.requests[0].text, api.get(path)["version"]) == (True, 1)
    assert "Mira" not in [each["name"] for each in api.items("/profiles")]


def test_a_profile_cannot_be_deleted_under_a_live_task(api):
    chat = api.chat(then=finalizes("Fine."))
    task, path = chat.loop("1h look"), f"/profiles/{chat.profile}"
    api.turn(task)
    assert task["id"] in api.request("DELETE", path).json()["error"]["message"]
    api.ok("DELETE", f"/tasks/{task['id']}")
    api.ok("DELETE", path)
    assert (api.get(chat.path)["profile"], len(api.items("/runs"))) == (None, 1)


def test_a_preset_sends_only_what_is_set_and_stays_while_it_is_used(api, pages):
    client = pages(api)
    edit(client, "/presets/new", "opening", name="Cool", temperature="0", top_p="0.5", opening="Once more:")
    path = f"/presets/{(preset := Preset.objects.get(name='Cool').pk)}"
    assert edit(client, path, "opening", temperature="3").status_code == 422
    api.patch(path, top_p=None)
    chat = api.chat(finalizes("Yes."), preset=preset)
    chat.ask()
    request = chat.model.requests[0]
    assert (request.body["temperature"], "top_p" in request.body, "Once more:" in request.text) == (0, False, True)
    assert api.request("DELETE", path).status_code == 409
    api.patch(f"/profiles/{chat.profile}", preset=None)
    api.ok("DELETE", path)


def test_only_an_outside_tool_that_is_on_can_be_allowed(api, pages, web):
    api.post("/http-services", name="ops", url=web.url, methods=["GET", "POST"])
    client, path = pages(api), new_profile(api)
    edit(client, path, "max_rounds", tools=["ops.read"], allowed=["ops.read", "ops.write"])
    assert api.get(path)["allowed"] == []
    edit(client, path, "max_rounds", tools=["ops.write"], allowed=["ops.write"])
    assert form_in(client.get(path), "max_rounds")["allowed"] == api.get(path)["allowed"] == ["ops.write"]
    assert api.request("PATCH", path, json={"allowed": ["ops.wirte"]}).status_code == 422


def test_time_limits_are_typed_in_seconds(api, pages):
    client, path = pages(api), f"/profiles/{api.post('/profiles', name='Slow', tool_timeout_ms=1234)['id']}"
    assert form_in(client.get(path), "max_rounds")["wall_clock_budget_ms"] == ["300"]
    assert edit(client, path, "max_rounds", wall_clock_budget_ms="0.5").status_code == 422
    edit(client, path, "max_rounds", wall_clock_budget_ms="90")
    assert (api.get(path)["wall_clock_budget_ms"], api.get(path)["tool_timeout_ms"]) == (90_000, 1234)
