import os
from typing import Any

from django.core.management import CommandError
from django.core.management.commands import runserver

from qloop_site.explaining import explained
from qloop_site.serving import serve


class Command(runserver.Command):
    help = "Runs `qloop serve`, and starts it again when the code changes."
    addr: str
    port: str

    def inner_run(self, *args: Any, **options: Any) -> None:
        try:
            with explained(CommandError):
                serve(self.addr, int(self.port), with_engine=True)
        except CommandError as refusal:
            self.stderr.write(f"Error: {refusal}")
            os._exit(1)  # under the reloader this is a thread, which `sys.exit` would end alone
