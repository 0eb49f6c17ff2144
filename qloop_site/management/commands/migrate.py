from typing import Any

from django.core.management import CommandError
from django.core.management.commands import migrate
from django.db import connections

from qloop_site.explaining import explained
from qloop_site.upgrading import copy_database, migrating, pending_migrations


class Command(migrate.Command):
    """Django's own, under a lock that all processes share, and after a copy of the database."""

    def handle(self, *args: Any, **options: Any) -> None:
        connection = connections[options["database"]]
        with migrating(connection):
            with explained(CommandError):
                changes = options["migration_name"] or pending_migrations(connection)
                if changes and not (options["plan"] or options["check_unapplied"]):
                    copy_database(connection)
            super().handle(*args, **options)
