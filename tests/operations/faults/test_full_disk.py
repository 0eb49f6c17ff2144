import subprocess
import threading
from contextlib import suppress

import pytest

from tests.live import until
from tests.stand_ins.model import finalizes


@pytest.fixture
def cramped(install):
    """An install on a disk of 16 MB."""
    install.data.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", install.data]).returncode:
        pytest.skip("Mounting a small tmpfs needs root on Linux.")
    yield install
    install.close()
    subprocess.run(["umount", install.data], check=True)


def test_a_full_disk_is_reported_and_loses_nothing_that_was_accepted(cramped, models):
    api, full = cramped.member(models), threading.Event()
    cramped.serve()
    chat = api.chat(
        finalizes("long " * 200_000).costing(1000, 0).after(full), connection={"input_price": 10, "output_price": 10}
    )
    task = chat.loop("1h check")
    until(lambda: chat.model.requests)
    with suppress(OSError):
        (cramped.data / "ballast").write_bytes(bytes(2**24))
    full.set()

    until(lambda: cramped.health()["engine"] != "ok", 30)
    assert cramped.health()["database"] == "the disk is full"
    refused = api.request("POST", f"{chat.path}/messages", json={"text": "large " * 170_000})
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "unavailable")
    assert api.task(task)["status"] == "active"
    assert "disk is full" in cramped.log

    (cramped.data / "ballast").unlink()
    assert api.turn(task)["status"] == "completed"
    assert (api.task(task)["turns_used"], api.task(task)["credits_used"]) == (1, 1)
    assert (len(chat.texts("assistant")), chat.texts("user")) == (1, [])
    until(cramped.is_healthy, 30)
