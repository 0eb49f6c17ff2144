import time
from datetime import timedelta

from django.utils import timezone

from loops.chat.chats import close_abandoned
from loops.models import Chat
from loops.scheduling.timer import Timer


def test_the_servers_own_absence_does_not_end_a_terminals_task(api, server):
    task = api.chat().loop("1h check")
    api.turn(task)
    server.stop_engine()
    Chat.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=10))
    server.start_engine()
    close_abandoned()
    assert api.task(task)["status"] == "active"


def test_a_terminal_gets_its_full_time_again_after_the_database_was_away(api):
    api.turn(api.chat().loop("1h check"))
    Chat.objects.update(heartbeat_at=(last := timezone.now() - timedelta(seconds=90)))
    timer = Timer()
    timer.ran_at = time.monotonic() - 90
    api.server.run(timer.tick())
    assert Chat.objects.get().heartbeat_at > last
