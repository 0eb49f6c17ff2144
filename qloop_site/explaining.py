"""What can go wrong at a command or a start, as one plain message in place of a traceback."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loops.errors import Refusal


@contextmanager
def explained(error: Callable[[str], Exception]) -> Iterator[None]:
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import CommandError
    from django.db import DatabaseError

    try:
        yield
    except (Refusal, ImproperlyConfigured, CommandError, OSError) as fault:
        raise error(str(fault)) from None
    except (DatabaseError, sqlite3.DatabaseError) as fault:
        raise error(f"The database cannot be used: {str(fault).strip()}") from None
