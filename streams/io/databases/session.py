"""One open transaction with any database, through which rows come and go in batches."""

from __future__ import annotations

import marshal
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
import xxhash

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError, with_suggestion
from ponkan.streams.io.databases.login import log_in
from ponkan.streams.io.databases.options import DatabaseSettings, Place
from ponkan.streams.io.databases.systems import SYSTEMS, System
from ponkan.streams.io.databases.values import array_of, cells_of
from ponkan.streams.io.raw_table import no_file, unopened
from ponkan.streams.language import _

_CELLS_AT_ONCE = 40_000
_MOST_PARAMETERS = 999  # in one statement, in SQLite before 3.32
_MARKS = {"qmark": "?", "format": "%s", "pyformat": "%s", "numeric_dollar": "${}"}
_CHANGES = re.compile(r"(?i)\s*(insert|update|delete|drop|create|alter|truncate|replace)\b")
_REFUSED_CHANGE = re.compile(r"(?i)read.only transaction|multiple commands|data-modif|one statem")


@contextmanager
def connected(place: Place, context: Context, writing: bool = False) -> Iterator[Session]:
    """Commits only when writing, and only if all went well. Failures become StreamErrors."""
    place.check_place()
    system = SYSTEMS[place.system](place, context, writing)
    session = Session(system)
    try:
        with _file_of(place, writing), log_in(system) as connection:
            system.start(connection)
            with _heeding_stop(system):
                yield session
                if writing:
                    context.check()
                    connection.commit()
    except BaseException as error:
        session.take_back()
        cause = getattr(error, "orig", error)
        # The base of every driver's errors has this name, by the DB-API.
        if not any(base.__name__ == "Error" for base in type(cause).__mro__):
            raise
        context.check()
        raise _explained(cause, system) from None


@contextmanager
def _file_of(place: Place, writing: bool) -> Iterator[None]:
    path = Path(place.path)
    is_new = not place.server and not path.exists()
    if is_new and not writing:
        raise no_file(place.path)
    if is_new:
        with suppress(OSError):  # Connecting then fails, and says why.
            path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if is_new and path.is_file() and not path.stat().st_size:
            path.unlink()


@contextmanager
def _heeding_stop(system: System) -> Iterator[None]:
    done = threading.Event()

    def stop() -> None:
        with suppress(sa.exc.DBAPIError, system.connection.dialect.loaded_dbapi.Error):
            system.stop()

    def watch() -> None:
        while not done.wait(0.05):
            if system.context.monitor.cancelled():
                stop()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except KeyboardInterrupt:
        stop()
        system.connection.invalidate()  # It may be broken, and a rollback would then fail.
        raise
    finally:
        done.set()
        watcher.join()


def _explained(error: BaseException, system: System) -> BaseException:
    reason, path = system.reason(error).strip().rstrip("."), Path(system.place.path)
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_INTERRUPT":  # The driver swallows a Ctrl+C in the progress handler.
        return KeyboardInterrupt()
    if re.search("NOTADB|CORRUPT", code):
        text = _(
            "“{file}” is damaged, or is not a SQLite database. Choose another.", file=path.name
        )
    elif re.search("BUSY|CANTOPEN", code):
        return unopened(path, reason)
    elif system.writing:
        text = _("The database refused the export ({reason}). Nothing was changed.", reason=reason)
    elif _REFUSED_CHANGE.search(reason):
        return _only_reads()
    else:
        text = _(
            "The database could not answer ({reason}). Check the query and the names in it.",
            reason=reason,
        )
    return StreamError(text)


def _only_reads() -> StreamError:
    return StreamError(_("A source only reads, so its query must be one SELECT statement."))


class Session:
    """SQLAlchemy connects, quotes names and looks tables up. Rows go by the driver's cursor."""

    def __init__(self, system: System) -> None:
        self.system, self.place, self.context = system, system.place, system.context
        self.schema = self.place.schema_name or None
        # Statements that take back what a rollback would not, in the order that it was done.
        self.undo: list[str] = []

    def take_back(self) -> None:
        """On a connection of its own, since Ctrl+C may have broken the first."""
        for statement in reversed(self.undo):
            with suppress(sa.exc.DBAPIError), self.system.connection.engine.begin() as connection:
                connection.execution_options(no_parameters=True).exec_driver_sql(statement)

    @property
    def dialect(self) -> sa.Dialect:
        return self.system.connection.dialect

    @property
    def _inspector(self) -> sa.Inspector:
        return sa.inspect(self.system.connection)

    def schemas(self) -> list[str]:
        names = self._inspector.get_schema_names() if self.place.has_schemas else []
        return [name for name in names if name != "information_schema"]

    def tables(self) -> list[str]:
        inspector = self._inspector
        names = inspector.get_table_names(self.schema) + inspector.get_view_names(self.schema)
        with suppress(NotImplementedError):
            names += inspector.get_materialized_view_names(self.schema)
        return sorted(names, key=str.casefold)

    def has(self, table: str) -> bool:
        return self._inspector.has_table(table, self.schema)

    def columns(self, table: str) -> list[Any]:
        with warnings.catch_warnings(action="ignore"):  # of types that SQLAlchemy does not know
            return self._inspector.get_columns(table, self.schema)

    def kinds(self, table: str) -> dict[str, str]:
        """By column, as the driver describes it."""
        with self.system.answer(f"SELECT * FROM {self.full_name(table)} WHERE 1 = 0") as answer:
            return dict(answer[1])

    def quoted(self, name: str) -> str:
        # SQLAlchemy doubles a % for some drivers, which is right only beside parameters.
        quote = self.dialect.identifier_preparer.quote_identifier
        return quote(name).replace("%%", "%") if "%%" in quote("%") else quote(name)

    def full_name(self, table: str) -> str:
        return ".".join(self.quoted(part) for part in (self.schema, table) if part)

    def query_of(self, settings: DatabaseSettings) -> str:
        if settings.read == "query":
            if _CHANGES.match(settings.query):
                raise _only_reads()
            return re.sub(r";\s*(--[^\n']*(\n\s*|$))*$", "", settings.query)
        if not self.has(settings.table):
            sentence = _(
                "“{database}” has no table “{table}”.",
                database=self.place.label,
                table=".".join(filter(None, (self.schema, settings.table))),
            )
            raise StreamError(with_suggestion(sentence, settings.table, self.tables()))
        whole = f"SELECT * FROM {self.full_name(settings.table)}"
        if not self.place.server:
            return whole
        # In the key's order, since an update may move a row and so change the partitions.
        with warnings.catch_warnings(action="ignore"):
            key = self._inspector.get_pk_constraint(settings.table, self.schema)
        order = ", ".join(map(self.quoted, key["constrained_columns"]))
        return f"{whole} ORDER BY {order}" if order else whole

    def batches(self, cursor: Any, rows: int | None = None) -> Iterator[list[pa.Array]]:
        """An answer's columns, some rows at a time and as the driver gives them."""
        width = len(cursor.description)
        rows = rows or max(_CELLS_AT_ONCE // width, 500)
        while cells := list(chain.from_iterable(cursor.fetchmany(rows))):
            self.context.check()
            yield [array_of(cells[place::width]) for place in range(width)]

    def insert(self, full_name: str, batch: pa.Table) -> None:
        width = batch.num_columns
        cells: list[Any] = [None] * (width * len(batch))
        for place, column in enumerate(batch.columns):
            cells[place::width] = cells_of(column, self.system)
        start = f"INSERT INTO {full_name} ({', '.join(map(self.quoted, batch.column_names))})"
        mark = _MARKS.get(self.dialect.paramstyle, ":{}")
        start = start.replace("%", "%%") if mark == "%s" else start
        # Many rows to a statement take a fraction of the time of one each.
        step = max(_MOST_PARAMETERS // width * self.dialect.supports_multivalues_insert, 1) * width
        groups = [tuple(cells[at : at + step]) for at in range(0, len(cells), step)]
        for alike in filter(None, (groups[:-1], groups[-1:])):
            marks = [mark.format(number + 1) for number in range(len(alike[0]))]
            rows = (f"({','.join(marks[at : at + width])})" for at in range(0, len(marks), width))
            self.system.connection.exec_driver_sql(f"{start} VALUES {','.join(rows)}", alike)

    def stamp(self, table: str) -> str:
        """Changes with the table's rows, and with whatever else would go if it were dropped."""
        indexes = self._inspector.get_indexes(table, self.schema)
        digest = xxhash.xxh3_128(repr([self.columns(table), len(indexes)]).encode())
        names = {"table": table, "full_name": self.full_name(table)}
        if self.system.attached:
            about = self.system.connection.execute(sa.text(self.system.attached), names).all()
            digest.update(repr(about).encode())
        stamped = self.system.stamped(list(map(self.quoted, self.kinds(table))))
        with self.system.answer(f"SELECT {stamped} FROM {names['full_name']}") as found:
            while rows := found[0].fetchmany(1000):
                self.context.check()
                digest.update(_as_bytes(rows))
        return digest.hexdigest()


def _as_bytes(rows: list[Any]) -> bytes:
    try:
        return marshal.dumps(rows, 2)  # Later versions depend on which objects Python shares.
    except ValueError:  # Another driver's dates and decimals.
        return repr(rows).encode()
