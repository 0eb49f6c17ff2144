from tests.stand_ins.model import calls, finalizes


def test_a_message_gets_the_agents_answer_and_a_whole_trace(api):
    chat = api.chat(calls("note_add", text="seen"), finalizes("All well."))
    run = chat.ask("How is it?")
    assert (run["status"], run["rounds"], run["reply"]) == ("completed", 2, "All well.")
    assert (chat.texts(), chat.notes()) == (["How is it?", "All well."], ["seen"])
    a_round = ["llm_request", "llm_response", "tool_call", "tool_result"]
    assert [event["type"] for event in api.events(run["id"])] == ["run_started", *a_round * 2, "run_finished"]
