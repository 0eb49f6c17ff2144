from typing import Any

from django.core.management.commands import makemessages


class Command(makemessages.Command):
    """With this project's choices made, so that the catalogues change only when a sentence does."""

    msgmerge_options = [*makemessages.Command.msgmerge_options, "--no-fuzzy-matching"]

    def handle(self, *args: Any, **options: Any) -> None:
        ignored = [*options["ignore_patterns"], "tests", "dist"]
        choices = {"no_location": True, "no_obsolete": True, "no_wrap": True, "ignore_patterns": ignored}
        super().handle(*args, **(options | choices))
