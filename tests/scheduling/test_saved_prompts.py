import pytest

from tests.scheduling.tasks import IDLE


def test_a_task_reads_its_saved_prompt_or_the_task_list_anew_at_each_run(api):
    saved = api.post("/prompts", name="/Triage", text="Sort the tickets.")
    api.ok("PUT", "/task-list", json={"text": "Water the plants."})
    chat = api.chat()
    tasks = chat.loop(f"{IDLE} /triage oldest first"), chat.loop(IDLE)
    api.patch(f"/prompts/{saved['id']}", text="Close the tickets.")
    api.ok("PUT", "/task-list", json={"text": "Feed the cat."})
    for task, ending in zip(tasks, ("Close the tickets.\n\noldest first", "Feed the cat."), strict=True):
        api.fire(task)
        assert chat.model.requests[-1].texts("user")[-1].endswith(ending)
    api.ok("DELETE", f"/prompts/{saved['id']}")
    assert api.fire(tasks[0])["reason"] == "unknown_command"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("ＬＯＯＰ", "x", "built-in"),
        ("TAKEN", "x", "already"),
        ("two words", "x", "one word"),
        ("n" * 65, "x", "one word"),
        ("fine", " ", "empty"),
        ("fine", "/loop 5m x", "cannot run a command"),
        ("fine", "字" * 40_000, "100 KB"),
    ],
    ids=range(7),
)
def test_a_prompt_that_could_not_work_is_refused(api, name, text, said):
    api.post("/prompts", name="taken", text="x")
    answer = api.request("POST", "/prompts", json={"name": name, "text": text})
    assert answer.status_code == 422 and said in answer.json()["error"]["message"]


def test_the_page_saves_for_editors_and_only_shows_to_viewers(api, pages):
    editor, viewer = pages(api.colleague()), pages(api.colleague("viewer"))
    assert editor.post("/settings/prompts/new", data={"name": "triage", "text": "Sort them."}).status_code == 302
    assert editor.post("/settings/prompts", data={"text": "one\r\ntwo"}).status_code == 302
    refused = editor.post("/settings/prompts/new", data={"name": "help", "text": "What I typed."})
    assert refused.status_code == 422 and "What I typed." in refused.text
    assert api.get("/task-list") == {"text": "one\ntwo"}
    shown = viewer.get("/settings/prompts").text
    assert "Sort them." in shown and "New prompt" not in shown
    assert viewer.post("/settings/prompts", data={"text": ""}).status_code == 403
