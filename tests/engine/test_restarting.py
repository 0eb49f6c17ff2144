from datetime import timedelta

from django.utils import timezone

from loops.chat.chats import close_abandoned
from loops.models import Chat


def test_the_servers_own_absence_does_not_end_a_terminals_task(api, server):
    task = api.chat().loop("1h check")
    api.turn(task)
    server.stop_engine()
    Chat.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=10))
    server.start_engine()
    close_abandoned()
    assert api.task(task)["status"] == "active"
