import threading

from django.utils import timezone

from loops.models import Charge, Run
from tests.live import Chat, until
from tests.stand_ins.model import calls, finalizes


def test_a_message_gets_the_agents_answer_and_a_whole_trace(api):
    chat = api.chat(calls("note_add", text="seen"), finalizes("All well."))
    run = chat.ask("How is it?")
    assert (run["status"], run["rounds"], run["reply"]) == ("completed", 2, "All well.")
    assert (chat.texts(), chat.notes()) == (["How is it?", "All well."], ["seen"])
    a_round = ["llm_request", "llm_response", "tool_call", "tool_result"]
    assert [event["type"] for event in api.events(run["id"])] == ["run_started", *a_round * 2, "run_finished"]


def test_a_second_message_waits_and_each_reply_follows_its_own_question(api):
    gate = threading.Event()
    chat = api.chat(finalizes("First answer.").after(gate), finalizes("Second answer."))
    chat.send("First?")
    until(lambda: chat.model.requests)
    second = chat.send("Second?")["run"]
    assert api.get(f"/runs/{second}")["status"] == "queued"
    gate.set()
    api.wait(second)
    assert chat.texts() == ["First?", "First answer.", "Second?", "Second answer."]
    assert "First answer." in chat.model.requests[1].text


def test_a_person_goes_before_a_task_that_waits_in_the_same_chat(api):
    gate = threading.Event()
    chat = api.chat(finalizes("Slow.").after(gate))
    chat.send("Hold the chat.")
    until(lambda: chat.model.requests)
    task = chat.loop("1h the task's prompt")
    chat.send("The person's question.")
    gate.set()
    api.turn(task)
    assert chat.model.requests[1].messages[-1]["content"].endswith("The person's question.")


def test_every_attempt_is_charged_exactly_and_the_charges_outlive_the_chat(api):
    steps = calls("note_add", text="a").costing(1000, 200), finalizes("Done.").costing(1000, 200, cached=800)
    chat = api.chat(*steps, connection={"input_price": 10, "output_price": 30, "cached_input_price": 1})
    assert chat.ask()["credits"] == 2.48
    api.ok("DELETE", chat.path)
    assert sorted(Charge.objects.values_list("microcredits", flat=True)) == [880_000, 1_600_000]
    assert api.get("/team")["credits_today"] == 2.48


def test_a_run_without_a_model_fails_and_says_what_to_do(api):
    chat = Chat(api, api.post("/chats")["id"])
    assert chat.ask()["reason"] == "no_connection"
    assert "No model is connected" in chat.texts("system")[0]


def test_text_that_a_database_would_refuse_is_replaced(api):
    chat = api.chat(calls("note_add", text="a\x00b"), finalizes("c\x00d"))
    sent = api.ok("POST", f"{chat.path}/messages", content=b'{"text": "x\\u0000\\ud800y"}').json()
    assert api.wait(sent["run"])["status"] == "completed"
    assert (chat.texts(), chat.notes()) == (["x\ufffd\ufffdy", "c\ufffdd"], ["a\ufffdb"])


def test_a_stopping_server_marks_its_run_interrupted_and_charges_its_rounds(api, server):
    chat = api.chat(calls("note_add", text="a").costing(10_000, 0), finalizes("Never.").after(60))
    run_id = chat.send("Go.")["run"]
    until(lambda: len(chat.model.requests) == 2)
    server.stop_engine()
    server.start_engine()
    run = api.wait(run_id)
    assert (run["status"], run["reason"]) == ("failed", "interrupted")
    assert run["credits"] >= 1
    assert len(chat.model.requests) == 2


def test_a_run_whose_lease_was_taken_stops_and_is_not_ended_twice(api):
    chat = api.chat(finalizes("Never.").after(60))
    run_id = chat.send("Go.")["run"]
    until(lambda: chat.model.requests)
    Run.objects.filter(pk=run_id).update(worker="another", lease_until=timezone.now())
    assert api.wait(run_id)["reason"] == "interrupted"
    assert len(api.events(run_id, "run_finished")) == 1
    assert chat.texts("assistant") == []
