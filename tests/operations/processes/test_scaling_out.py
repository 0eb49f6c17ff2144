import signal
import threading

from tests.live import until
from tests.operations.services import free_port
from tests.stand_ins.model import calls, finalizes

PRICES = {"input_price": 10, "output_price": 10}


def test_a_site_and_a_worker_share_runs_and_stops(scaled, models):
    scaled.serve("--no-worker")
    assert scaled.health()["scheduler"] == "no worker has started"
    api = scaled.member(models)
    chat = api.chat(finalizes("Crossed."), finalizes().after(threading.Event()))
    waiting = chat.send("Anyone?")["run"]
    worker = scaled.spawn("worker")
    until(scaled.is_healthy, 60)
    assert api.wait(waiting)["reply"] == "Crossed."

    stuck = chat.send("And now?")["run"]
    until(lambda: len(chat.model.requests) == 2)
    api.post(f"/runs/{stuck}/cancel")
    assert api.wait(stuck)["status"] == "cancelled"
    assert chat.model.requests[1].hung_up.wait(10)
    worker.terminate()
    assert worker.wait(30) == 0


def test_without_redis_a_database_has_one_process(scaled):
    assert "Set REDIS_URL" in scaled.refuses("worker", REDIS_URL="")
    scaled.serve(REDIS_URL="")
    assert "has no Redis" in scaled.refuses("serve", "--port", 0, REDIS_URL="")
    assert "has no Redis" in scaled.refuses("worker")


def test_a_service_that_does_not_answer_at_the_start_is_named(scaled):
    nowhere = f"127.0.0.1:{free_port()}"
    refusal = scaled.refuses("worker", DATABASE_URL=f"postgres://qloop:hunter2hunter2@{nowhere}/qloop")
    assert "The database cannot be used" in refusal and "hunter2" not in refusal
    assert "Check REDIS_URL" in scaled.refuses("worker", REDIS_URL=f"redis://{nowhere}")


def test_a_run_outlives_a_restart_of_postgresql_which_is_reported(scaled, models, postgres):
    scaled.serve()
    api, back = scaled.member(models), threading.Event()
    chat = api.chat(finalizes("Kept.").after(back))
    run = chat.send("Go.")["run"]
    until(lambda: chat.model.requests)
    postgres.stop()
    try:
        back.set()
        assert scaled.health()["database"] == "it does not answer"
    finally:
        postgres.start()
    until(scaled.is_healthy, 60)
    assert (api.wait(run)["status"], chat.texts("assistant")) == ("completed", ["Kept."])


def test_runs_go_on_without_redis_and_news_returns_with_it(scaled, models, redis):
    scaled.serve("--no-worker")
    scaled.spawn("worker")
    api = scaled.member(models)
    chat = api.chat()
    chat.ask()
    redis.stop()
    try:
        assert scaled.health()["layer"] == "it carries no news"
        assert chat.ask()["status"] == "completed"
    finally:
        redis.start()
    until(scaled.is_healthy, 60)
    assert chat.ask()["status"] == "completed"
    until(lambda: any(name.endswith(b"__group__engines") for name in redis.channels()), 30)


def test_a_worker_that_froze_loses_its_run_and_what_it_spent_still_counts(scaled, models):
    scaled.serve("--no-worker")
    api, answer = scaled.member(models), threading.Event()
    frozen = scaled.spawn("worker")
    first = calls("note_add", text="a").costing(1000, 0)
    chat = api.chat(first, first.after(answer), then=finalizes().after(threading.Event()), connection=PRICES)
    task = chat.loop("1h check")
    until(lambda: len(chat.model.requests) == 2, 60)
    run = api.runs(task)[0]["id"]
    until(lambda: api.get(f"/runs/{run}")["credits"])
    frozen.send_signal(signal.SIGSTOP)
    answer.set()
    scaled.spawn("worker")
    assert until(lambda: api.get(f"/runs/{run}")["reason"], 60) == "interrupted"
    frozen.send_signal(signal.SIGCONT)
    frozen.terminate()
    frozen.wait(30)

    spent = api.get("/team")["credits_today"]
    assert api.get(f"/runs/{run}")["credits"] == api.task(task)["credits_used"] == spent
    assert len(api.events(run, "run_finished")) == 1
