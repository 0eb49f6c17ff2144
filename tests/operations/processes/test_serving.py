import json
import re
import resource
import signal
import socket
import sys
import threading

import psutil
import pytest
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from tests.live import until
from tests.operations.install import ROOT
from tests.stand_ins.model import calls, finalizes

MANAGE = ROOT / "manage.py"


def test_a_first_start_prints_its_link_keeps_its_files_private_and_raises_the_file_limit(install):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, limits[1]))
    try:
        server = install.serve()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    link = until(lambda: re.search(r"http://\S+/setup/\w+", install.log))[0]
    assert install.http.get(link).status_code == 200
    assert psutil.Process(server.pid).rlimit(resource.RLIMIT_NOFILE)[0] > 1024
    assert [(install.data / name).stat().st_mode & 0o077 for name in (".", "secret.key", "qloop.sqlite3")] == [0] * 3
    assert not (install.data / "backups").exists()


def test_a_port_in_use_is_named(install):
    with socket.create_server(("127.0.0.1", install.port)):
        assert f"Port {install.port} is in use" in install.refuses("serve", "--port", install.port)


def test_a_folder_has_one_server_however_the_second_is_started(install):
    install.serve()
    assert "Another qloop server is using" in install.refuses("serve", "--port", 0)
    bare = ("-m", "uvicorn", "qloop_site.asgi:application", "--port", 0)
    assert "Another qloop server is using" in install.refuses(*bare, program=sys.executable)
    assert install.is_healthy()


@pytest.mark.parametrize("way", ["runserver", "uvicorn"])
def test_other_ways_to_start_migrate_and_run_the_engine(install, models, way):
    arguments = {
        "runserver": (MANAGE, "runserver", "--noreload", install.port),
        "uvicorn": ("-m", "uvicorn", "qloop_site.asgi:application", "--port", install.port),
    }
    install.answering(install.spawn(*arguments[way], program=sys.executable))
    assert install.member(models).chat(finalizes("Here.")).ask()["reply"] == "Here."


def test_qcluster_is_refused(install):
    assert "qloop worker" in install.refuses(MANAGE, "qcluster", program=sys.executable)


@pytest.mark.parametrize("command", [("worker",), ("serve", "--no-worker", "--port", 0)])
def test_separate_processes_need_postgresql_and_redis(install, command):
    assert "Set DATABASE_URL and REDIS_URL" in install.refuses(*command)


def test_the_deployment_check_is_clean_behind_https(install):
    checking = (MANAGE, "check", "--deploy", "--fail-level", "WARNING")
    assert "no issues" in install.does(*checking, program=sys.executable, QLOOP_PUBLIC_URL="https://qloop.example")


def test_behind_a_proxy_the_site_knows_the_scheme_and_the_client_and_probes_need_neither(install):
    install.serve(QLOOP_PUBLIC_URL="https://qloop.example")
    assert install.http.get("/login").headers["location"] == "https://qloop.example/login"
    assert install.http.get("/healthz", headers={"Host": "web:8000"}).status_code == 200
    proxied = {"Host": "qloop.example", "X-Forwarded-Proto": "https", "X-Forwarded-For": "203.0.113.9"}
    proxied |= {"Origin": "https://qloop.example", "Cookie": f"csrftoken={'t' * 32}", "X-CSRFToken": "t" * 32}
    install.does("token", "--user", "ada", "--team", "crew")
    install.http.post("/login", data={"username": "ada", "password": "not hers"}, headers=proxied)
    asking = "from axes.models import AccessAttempt as A; print(A.objects.get().ip_address)"
    assert install.does(MANAGE, "shell", "-v0", "-c", asking, program=sys.executable) == "203.0.113.9"


def test_a_reset_password_signs_in_and_an_oversize_socket_message_closes_the_socket(install):
    install.does("token", "--user", "ada", "--team", "crew")
    assert "nobody" in install.refuses("reset-password", "nobody")
    password = install.does("reset-password", "ada")
    install.serve()
    install.http.get("/login")
    form = {"username": "ada", "password": password, "csrfmiddlewaretoken": install.http.cookies["csrftoken"]}
    assert install.http.post("/login", data=form).is_redirect
    cookie = {"Cookie": f"sessionid={install.http.cookies['sessionid']}"}
    with connect(f"ws{install.url[4:]}/ws/team", origin=install.url, additional_headers=cookie, proxy=None) as line:
        line.send("x" * 2**17)
        with pytest.raises(ConnectionClosedError, match="1009"):
            line.recv(10)


def test_a_token_is_refused_for_names_that_a_page_would_refuse(install):
    assert "valid username" in install.refuses("token", "--user", "two words", "--team", "crew")
    assert "blank" in install.refuses("token", "--user", "ada", "--team", " ")
    assert "100 characters" in install.refuses("token", "--user", "ada", "--team", "x" * 101)


def test_sigterm_lets_a_run_finish_gives_up_one_that_does_not_and_logs_both(install, models):
    api, soon = install.member(models), threading.Event()
    server = install.serve(QLOOP_DRAIN_SECONDS="2")
    quick = api.chat(finalizes("In time.").after(soon))
    slow = api.chat(calls("note_add", text="a"), finalizes().after(threading.Event()))
    run, task = quick.send("Go.")["run"], slow.loop("1h check")
    until(lambda: quick.model.requests and len(slow.model.requests) == 2)
    server.send_signal(signal.SIGTERM)
    until(lambda: "Stopping" in install.log)
    soon.set()
    assert server.wait(30) == 0

    lines = [json.loads(line) for line in install.log.splitlines() if line.startswith("{")]
    endings = {line["message"]: line for line in lines if "run" in line}
    assert endings["A run ended as completed"]["run"] == run
    assert endings["A run ended as failed"].items() >= {"task": task["id"], "reason": "interrupted"}.items()
    install.serve()
    assert quick.texts("assistant") == ["In time."]
