"""The few statements that every run makes, compiled once.

The ORM spends far longer building a query than the database spends answering it. So the hot ones are still written
as querysets, in a function of their parameters, and their SQL is kept. Use the ORM everywhere else.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import FETCH_ONE, Expression, Field, Model, QuerySet
from django.db.models.query import get_related_populators
from django.db.models.sql import UpdateQuery


class _Slot(Expression):
    def __init__(self, index: int) -> None:
        super().__init__(output_field=Field())
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class _Statement:
    def __init__(self, build: Callable[..., Any]) -> None:
        self._build = build
        self._compiler_for = cache(self._compile)

    def _query(self, built: Any) -> Any:
        raise NotImplementedError

    def _compile(self, lengths: tuple[int, ...]) -> tuple[Any, str, Sequence[Any]]:
        slots = map(_Slot, range(sum(lengths) + len(lengths)))
        built = self._build(*([next(slots) for _ in range(length)] if length else next(slots) for length in lengths))
        compiler = self._query(built).get_compiler(DEFAULT_DB_ALIAS)
        return compiler, *compiler.as_sql()

    def _bind(self, arguments: Sequence[Any]) -> tuple[Any, Any, str, list[Any]]:
        """A list, which must not be empty, is padded to a power of two, so that few lengths are ever compiled."""
        connection, values, lengths = connections[DEFAULT_DB_ALIAS], [], []
        for each in arguments:
            if isinstance(each, list):
                lengths.append(1 << (len(each) - 1).bit_length())
                values += each + each[-1:] * (lengths[-1] - len(each))
            else:
                lengths.append(0)
                values.append(_adapted(connection, each))
        compiler, sql, parameters = self._compiler_for(tuple(lengths))
        return connection, compiler, sql, [values[each.index] if type(each) is _Slot else each for each in parameters]


def _adapted(connection: Any, value: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return connection.ops.adapt_datefield_value(value) if isinstance(value, date) else value


class Select[T](_Statement):
    """Decorates a function that returns a queryset of instances, or of tuples from `values_list`."""

    def __init__(self, build: Callable[..., QuerySet[Any, T]]) -> None:
        super().__init__(build)
        self._reader_for = cache(_reader)

    def _query(self, built: QuerySet[Any]) -> Any:
        return built.query

    def __call__(self, *arguments: Any) -> list[T]:
        connection, compiler, sql, parameters = self._bind(arguments)
        with connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return self._reader_for(compiler)(cursor.fetchall())

    def first(self, *arguments: Any) -> T | None:
        return next(iter(self(*arguments)), None)


def _reader(compiler: Any) -> Callable[[list[Any]], list[Any]]:
    columns = [column for column, *_ in compiler.select]
    converters = compiler.get_converters(columns)

    def values(rows: list[Any]) -> list[Any]:
        return [tuple(row) for row in compiler.apply_converters(rows, converters)] if converters else rows

    if not compiler.query.default_cols:
        return values
    model, own = compiler.klass_info["model"], compiler.klass_info["select_fields"]
    names = [columns[index].target.attname for index in own]
    related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS, FETCH_ONE)

    def instance(row: Sequence[Any]) -> Model:
        made = model.from_db(DEFAULT_DB_ALIAS, names, row[own[0] : own[-1] + 1])
        for each in related:
            each.populate(row, made)
        return made

    return lambda rows: [instance(row) for row in values(rows)]


class Update(_Statement):
    """Decorates a function that returns a queryset and its new values. A call gives the number of rows changed."""

    def _query(self, built: tuple[QuerySet[Any], dict[str, Any]]) -> Any:
        query: Any = built[0].query.chain(UpdateQuery)
        query.add_update_values(built[1])
        return query

    def __call__(self, *arguments: Any) -> int:
        connection, _, sql, parameters = self._bind(arguments)
        with connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return cursor.rowcount


@cache
def _insert_sql(model: type[Model], columns: tuple[str, ...]) -> str:
    names = ", ".join(f'"{name}"' for name in columns)
    return f'INSERT INTO "{model._meta.db_table}" ({names}) VALUES ({", ".join(["%s"] * len(columns))})'


def insert_rows(model: type[Model], columns: tuple[str, ...], rows: Iterable[Sequence[Any]], ending: str = "") -> None:
    """Rows of values in the database's own form."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.executemany(f"{_insert_sql(model, columns)} {ending}", list(rows))


def _stored(row: Model, fields: Iterable[Any], connection: Any) -> list[Any]:
    plain = (int, str, bool, type(None))
    pairs = ((field, getattr(row, field.attname)) for field in fields)
    return [value if type(value) in plain else field.get_db_prep_save(value, connection) for field, value in pairs]


def insert[M: Model](row: M) -> M:
    """`save()` for a new row whose id the database gives. Its JSON fields must hold objects, lists or None."""
    connection = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in row._meta.concrete_fields if not field.primary_key]
    sql = _insert_sql(type(row), tuple(str(field.column) for field in fields))
    with connection.cursor() as cursor:
        returning = connection.features.can_return_columns_from_insert
        cursor.execute(f"{sql} RETURNING id" if returning else sql, _stored(row, fields, connection))
        row.pk = cursor.fetchone()[0] if returning else cursor.lastrowid
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: Model, *names: str) -> None:
    """`save(update_fields=names)`; with no names, every field."""
    connection = connections[DEFAULT_DB_ALIAS]
    fields: list[Any] = [*map(row._meta.get_field, names)] or [
        f for f in row._meta.concrete_fields if not f.primary_key
    ]
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    with connection.cursor() as cursor:
        sql = f'UPDATE "{row._meta.db_table}" SET {changes} WHERE id = %s'
        cursor.execute(sql, [*_stored(row, fields, connection), row.pk])
