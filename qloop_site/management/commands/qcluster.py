from typing import Any

from django.core.management import BaseCommand, CommandError


class Command(BaseCommand):
    help = "Not used: `qloop serve` and `qloop worker` run django-q2's scheduler themselves."

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError("qcluster would take qloop's schedules and lose them. Run `qloop serve` or `qloop worker`.")
