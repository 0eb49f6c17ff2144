import threading

from loops.memory.extracting import MAX_BATCHES
from loops.memory.extraction import MAX_TOKENS
from loops.models import Run
from loops.text import estimate_tokens
from tests.formats.files import jsonl
from tests.live import Chat, until
from tests.stand_ins.model import calls, fails, finalizes


def extracting(api, step, every=4, **fields):
    """A chat whose model answers `step` to an extraction, and "done" to anything else."""
    chat = api.chat(then=lambda request: step if "memory_add" in request.tools else finalizes(), **fields)
    api.patch(chat.path, extract_every=every)
    return chat


def extractions(chat):
    runs = Run.objects.filter(chat_id=chat.id, kind="extraction").order_by("pk")
    until(lambda: not runs.filter(status__in=Run.OPEN).exists())
    return [chat.api.get(f"/runs/{run.pk}") for run in runs]


def asked(chat):
    return [request.texts("user")[-1] for request in chat.model.requests if "memory_add" in request.tools]


def fact(floor, title):
    return calls("memory_add", floor=floor, title=title, text="A fact.")


def memory(chat):
    return [(node["title"], node["floor"]) for node in chat.api.items(f"{chat.path}/memory")]


def test_nothing_is_extracted_until_it_is_switched_on(api):
    chat = extracting(api, fact(0, "Never"), every=0)
    chat.ask()
    assert api.request("POST", f"{chat.path}/memory/extract").status_code == 409
    assert extractions(chat) == []


def test_each_floor_is_read_once_in_a_charged_run_and_a_fact_follows_its_floor(api):
    prices = {"input_price": 10, "output_price": 10}
    chat = extracting(api, fact(0, "First") + fact(99, "Unplaced") + finalizes(), connection=prices)
    for text in ("One.", "Two."):
        chat.ask(text)
    (run,) = extractions(chat)
    assert (run["status"], run["credits"] > 0, len(chat.texts())) == ("completed", True, 4)
    assert memory(chat) == [("Unplaced", 2), ("First", 0)]
    api.ok("DELETE", f"{chat.path}/messages/0")
    assert memory(chat) == [("Unplaced", 1)]
    for text in ("Three.", "Four."):
        chat.ask(text)
    assert len(extractions(chat)) == 2
    assert [text in asked(chat)[1] for text in ("Two.", "Three.", "Four.")] == [False, True, True]


def test_a_failure_is_told_once_and_tried_again_only_after_as_many_floors(api):
    chat, counts = extracting(api, fails(400, "No such thing."), every=6), []
    for _turn in range(6):
        chat.ask("Again.")
        counts.append(len(extractions(chat)))
    chat.generate("swipe")
    assert counts == [0, 0, 1, 1, 1, 2]
    assert [run["status"] for run in extractions(chat)] == ["failed", "failed"]
    (notice,) = chat.texts("system")
    assert "No such thing." in notice
    assert "[0] " in asked(chat)[1]


def test_the_daily_limit_stops_an_extraction_and_says_so(api):
    chat = extracting(api, finalizes(), every=2, connection={"input_price": 1000, "output_price": 1000})
    api.patch("/team", daily_credit_limit=1)
    chat.ask()
    assert [run["reason"] for run in extractions(chat)] == ["daily_limit"]
    assert (asked(chat), "daily limit" in chat.texts("system")[0]) == ([], True)


def test_a_backlog_is_read_in_a_few_bounded_batches(api, bring):
    plain = extracting(api, finalizes())
    chat = Chat(api, bring(jsonl(*[{"name": "A", "mes": "word " * 3000}] * 60)), model=plain.model)
    api.patch(chat.path, profile=plain.profile, extract_every=50)
    api.post(f"{chat.path}/memory/extract")
    assert len(extractions(chat)) == MAX_BATCHES
    assert "[10] " in asked(chat)[0]
    assert "[9] " not in asked(chat)[0]
    assert max(map(estimate_tokens, asked(chat))) < MAX_TOKENS + 100


def test_a_running_extraction_holds_up_no_message_and_drops_what_was_deleted_meanwhile(api):
    gate = threading.Event()
    chat = extracting(api, (fact(0, "Gone") + fact(2, "Stays") + finalizes()).after(gate))
    chat.ask()
    chat.ask()
    until(lambda: asked(chat))
    assert chat.ask()["status"] == "completed"
    api.ok("DELETE", f"{chat.path}/messages/0")
    gate.set()
    assert len(extractions(chat)) == 1
    assert memory(chat) == [("Stays", 1)]


def test_a_floor_is_read_once_unless_its_text_is_new(api):
    chat = extracting(api, finalizes(), every=50)
    chat.ask("First question")
    api.wait(api.post(f"{chat.path}/memory/extract")["run"])
    for every in (0, 50):
        api.patch(chat.path, extract_every=every)
    assert api.request("POST", f"{chat.path}/memory/extract").status_code == 409
    chat.generate("regenerate")
    api.wait(api.post(f"{chat.path}/memory/extract")["run"])
    assert ["First question" in text for text in asked(chat)] == [True, False]
