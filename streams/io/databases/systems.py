"""What SQLAlchemy leaves open: how each system is reached, held to reading, and stopped.

`System` serves any dialect. The three that Ponkan knows say only where they differ from it.
"""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

import certifi
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.databases.options import Place
from ponkan.streams.language import N_, _

_PATIENCE_SECONDS = 10
_DAY = 86_400
_COLUMNS_AT_ONCE = 1000
# A cursor, and each column's name and kind: a storage, "decimal", "instant", or "" if unknown.
Answer = tuple[Any, list[tuple[str, str]]]
# By a word in the declared type; the first that fits.
_KINDS = {
    "INT": "integer",
    "CHAR|CLOB|TEXT": "string",
    "REAL|FLOA|DOUB|DEC|NUM": "real",
    "BOOL": "boolean",
    "^DATE$": "date",
    "DATE|TIMESTAMP": "timestamp",
    "TIME": "time",
}


def _kind(declared: object) -> str:
    return next((k for words, k in _KINDS.items() if re.search(words, str(declared).upper())), "")


@dataclass
class System:
    place: Place
    context: Context
    writing: bool

    dialect: ClassVar[str] = ""
    package: ClassVar[str] = ""
    # The variables for a password, and for the one host that it may go to.
    variables: ClassVar[tuple[str, str]] = ("PONKAN_DB_PASSWORD", "PONKAN_DB_HOST")
    # By storage, the columns' types, where SQLAlchemy's choice would lose something.
    types: ClassVar[Mapping[str, str]] = {}
    table_options: ClassVar[str] = ""
    # Tells of what else would be dropped with the `:table`, such as triggers and grants.
    attached: ClassVar[str] = ""
    # Finds something if the `:table` cannot take rows back.
    without_transactions: ClassVar[str] = ""

    @property
    def may_get_stored_password(self) -> bool:
        """Anybody may have written the stream, so only the environment can loosen the checks."""
        return self.place.changed_checks in ("", os.environ.get("PONKAN_DB_VERIFY"))

    def engine(self, password: str) -> sa.Engine:
        """From the parts alone. A URL's options could load a library or a file, so it has none."""
        place = self.place
        parts = (place.user, password or None, place.host, place.port, place.database)
        url = sa.URL.create(place.dialect, *parts)
        dialect = url.get_dialect()
        # These drivers would take passwords and files from this computer unasked.
        if re.search("postgres|psycopg|mysql|maria|sqlite", f"{dialect.name} {dialect.driver}"):
            raise StreamError(_("For this database, choose SQLite, PostgreSQL or MySQL instead."))
        return sa.create_engine(url, poolclass=sa.NullPool)

    def _engine(self, **arguments: Any) -> sa.Engine:
        return sa.create_engine(f"{self.dialect}://", connect_args=arguments, poolclass=sa.NullPool)

    def reason(self, error: Any) -> str:
        return str(error)

    def start(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.driver: Any = connection.connection.driver_connection

    def stop(self) -> None:
        """Called from another thread than the one that waits for the server."""
        if hasattr(self.driver, "cancel"):
            self.driver.cancel()

    def run(self, statement: str) -> sa.CursorResult:
        return self.connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    @contextmanager
    def answer(self, query: str) -> Iterator[Answer]:
        """A system that takes queries from users refuses here all but one SELECT."""
        with closing(self.driver.cursor()) as cursor:
            cursor.execute(query)
            yield cursor, [(column[0], _kind(column[1])) for column in cursor.description]

    def prepare_to_read(self, table: str) -> None:
        """Called before a whole table or view is selected."""

    def in_utc(self, instants: pa.ChunkedArray, name: str, notes: Context) -> pa.ChunkedArray:
        """From the clock readings that `answer` gives for them."""
        return instants

    def as_sent(self, instants: pa.ChunkedArray) -> pa.ChunkedArray:
        """From UTC to what the server takes for those instants."""
        return instants

    def takes_as_text(self, kind: pa.DataType) -> bool:
        return pa.types.is_duration(kind)

    def stamped(self, columns: Sequence[str]) -> str:
        """What to select from a table with these columns, to see if its rows have changed."""
        return "*"

    def check_names(self, table: str, fields: Sequence[str]) -> None:
        """Refuse names that the database would alter, or has no room for."""

    def renames(self, pairs: Sequence[tuple[str, str]]) -> list[str]:
        return [f"ALTER TABLE {old} RENAME TO {new}" for old, new in pairs]

    def identity(self, table: str, schema: str | None) -> Hashable:
        """The same for one table, however its database and name are spelled."""
        return (schema or self.connection.dialect.default_schema_name or "").lower(), table.lower()

    def tables_behind(self, query: str) -> set[Hashable]:
        """The `identity` of each table that a query may read, through views too."""
        inspector, texts, found = sa.inspect(self.connection), [query], set()
        for text in texts:
            for schema in (None, *_named(inspector.get_schema_names(), text)):
                views = inspector.get_view_names(schema)
                for name in _named(inspector.get_table_names(schema) + views, text):
                    if name in views and self.identity(name, schema) not in found:
                        texts.append(inspector.get_view_definition(name, schema))
                    found.add(self.identity(name, schema))
        return found


def _named(names: Sequence[str], text: str) -> list[str]:
    def bare(words: str) -> str:
        return re.sub(r'["`\]]+', " ", words).strip().lower()

    return [n for n in names if re.search(rf"(?<!\w){re.escape(bare(n))}(?!\w)", bare(text))]


class Sqlite(System):
    types: ClassVar = {"timestamp": "DATETIME", "span": "TIME"}
    attached = "SELECT sql FROM sqlite_master WHERE tbl_name = :table COLLATE NOCASE"

    def engine(self, password: str) -> sa.Engine:
        path = Path(self.place.path).absolute()
        name = quote(("/" if path.drive[1:] == ":" else "") + path.as_posix())
        uri = f"file://{name}?mode={'rwc' if self.writing else 'ro'}"
        # Left to itself, the driver would begin no transaction for DROP and CREATE.
        return sa.create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(uri, uri=True, isolation_level=None),
            poolclass=sa.NullPool,
        )

    def start(self, connection: sa.Connection) -> None:
        super().start(connection)
        self.driver.set_progress_handler(lambda: self.context.monitor.cancelled(), 200_000)
        self.run("BEGIN IMMEDIATE" if self.writing else "BEGIN")

    @contextmanager
    def answer(self, query: str) -> Iterator[Answer]:
        kinds = self._kinds(query)
        with closing(self.driver.execute(query)) as cursor:
            yield cursor, [(c[0], kind) for c, kind in zip(cursor.description, kinds, strict=True)]

    def _kinds(self, query: str) -> list[str]:
        """A view tells them. It also takes nothing but a SELECT, so no ATTACH or VACUUM INTO."""
        self.run("DROP VIEW IF EXISTS temp.ponkan_query")
        self.run(f"CREATE TEMP VIEW ponkan_query AS {query}")
        return [_kind(row[2]) for row in self.run("PRAGMA temp.table_info(ponkan_query)")]

    def takes_as_text(self, kind: pa.DataType) -> bool:
        return pa.types.is_temporal(kind)

    def check_names(self, table: str, fields: Sequence[str]) -> None:
        if len(fields) > (most := self.driver.getlimit(sqlite3.SQLITE_LIMIT_COLUMN)):
            raise StreamError(
                _(
                    "There are {count} fields, and a SQLite table holds at most {limit}. Leave "
                    "some out, or export as CSV or Parquet.",
                    count=len(fields),
                    limit=most,
                )
            )

    def identity(self, table: str, schema: str | None) -> Hashable:
        return table.encode().lower()  # SQLite ignores case in ASCII alone.

    def tables_behind(self, query: str) -> set[Hashable]:
        self._kinds(query)
        steps = self.run(f"EXPLAIN {query}").all()
        pages = {step[3] for step in steps if step[1] == "OpenRead"}
        pages |= {0 for step in steps if step[1] == "VOpen"}  # Any of the virtual tables.
        stored = self.run("SELECT tbl_name, rootpage FROM sqlite_master WHERE type <> 'trigger'")
        return {self.identity(table, None) for table, page in stored if page in pages}


class Postgresql(System):
    dialect, package = "postgresql+psycopg", "psycopg[binary]"
    variables = ("PGPASSWORD", "PGHOST")
    types: ClassVar = {"timestamp": "TIMESTAMP WITHOUT TIME ZONE", "span": "INTERVAL"}
    attached = """SELECT oid, relacl::text, (SELECT count(*) FROM pg_depend WHERE refobjid = c.oid),
        ARRAY(SELECT xmin::text FROM pg_attribute WHERE attrelid = c.oid ORDER BY attnum)
        FROM pg_class c WHERE oid = to_regclass(:full_name)"""
    # By type, its kind and how to ask for it. Any other is text, as the server spells it.
    _ASKED: ClassVar = {
        **dict.fromkeys(("int2", "int4", "int8"), ("integer", "{}")),
        **dict.fromkeys(("float4", "float8"), ("real", "{}")),
        **dict.fromkeys(("numeric", "money"), ("decimal", "{}::numeric::text")),
        **dict.fromkeys(("time", "interval"), ("time", "(extract(epoch FROM {}) * 1e6)::bigint")),
        "bool": ("boolean", "{}"),
        "date": ("date", "{}::text"),
        "timestamp": ("timestamp", "{}::text"),
        "timestamptz": ("instant", "({} AT TIME ZONE 'UTC')::text"),
        "bpchar": ("string", "{}::text"),
    }

    def engine(self, password: str) -> sa.Engine:
        return self._engine(
            host=self.place.host.strip(),
            port=self.place.port_number,
            dbname=self.place.database,
            user=self.place.user or None,
            password=password,  # Even when empty, or the driver would send PGPASSWORD.
            # A file that cannot exist. The driver would warn of the null device itself.
            passfile=None if self.may_get_stored_password else str(Path(os.devnull, "none")),
            connect_timeout=_PATIENCE_SECONDS,
            client_encoding="utf8",
            application_name="Ponkan",
            **self._checks(),
        )

    def _checks(self) -> dict[str, str]:
        """Left to itself, the driver verifies nothing. A user's PGSSLMODE has the last word."""
        place = self.place
        if not place.is_verified:
            return {}
        if os.environ.get("PGSSLMODE"):
            return {"sslrootcert": place.ca_file} if place.ca_file else {}
        # The driver's "system" roots are OpenSSL's, which Windows and macOS lack.
        roots = place.ca_file or os.environ.get("PGSSLROOTCERT") or certifi.where()
        return {"sslmode": f"verify-{place.verify}", "sslrootcert": roots}

    def reason(self, error: Any) -> str:
        if "\ufffd" in str(error) and error.pgconn:
            # Before the login, a server speaks in its own encoding: GBK on a Chinese Windows.
            return error.pgconn.error_message.decode("gb18030", "replace")
        return error.diag.message_primary or str(error)

    def start(self, connection: sa.Connection) -> None:
        super().start(connection.execution_options(postgresql_readonly=not self.writing))
        # Text that reads back exactly, and a scan of all rows that starts at the first.
        self.run(
            "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; "
            "SET LOCAL synchronize_seqscans = off; SET LOCAL cursor_tuple_fraction = 1"
        )

    def stop(self) -> None:
        self.driver.cancel_safe(timeout=_PATIENCE_SECONDS)

    @contextmanager
    def answer(self, query: str) -> Iterator[Answer]:
        # A cursor takes one whole SELECT and nothing else, so a query that passes here can
        # neither end the transaction nor break out of the brackets put around it.
        with self.driver.cursor("ponkan_query") as cursor:
            about = cursor.execute(query).description or []
            types = (re.sub(r"\(.*\)", "", column.type_display) for column in about)
            ways = [self._ASKED.get(name, ("string", "nullif(concat({}), '')")) for name in types]
            names = [f"c{place}" for place in range(len(about))]
            if names:
                asked = (way.format(name) for name, (_kind, way) in zip(names, ways, strict=True))
                cursor.execute(f"SELECT {','.join(asked)} FROM (\n{query}\n) q({','.join(names)})")
            yield cursor, [(c.name, kind) for c, (kind, _way) in zip(about, ways, strict=True)]

    def takes_as_text(self, kind: pa.DataType) -> bool:
        return True  # Which the server reads as whatever type the column has.

    def stamped(self, columns: Sequence[str]) -> str:
        # A row's xmin is the transaction that last wrote it, so no value need be read.
        return "count(*), sum(xmin::text::bigint)"

    def check_names(self, table: str, fields: Sequence[str]) -> None:
        if long := [name for name in (table, *fields) if len(name.encode()) > 63]:
            raise StreamError(
                _(
                    "PostgreSQL would cut {names} short: a name holds 63 letters, or 21 Chinese "
                    "characters. Choose a shorter one.",
                    names=long,
                )
            )

    def _identities(self, relations: str, *values: str | None) -> set[Hashable]:
        # The moment that it started tells a server from others, by whatever name it is reached.
        query = f"SELECT pg_postmaster_start_time(), current_database(), {relations}"
        return set(self.driver.execute(query, values))

    def identity(self, table: str, schema: str | None) -> Hashable:
        name = "concat_ws('.', quote_ident(%s), quote_ident(%s))"
        return self._identities(f"{name}::regclass::oid", schema, table).pop()

    def tables_behind(self, query: str) -> set[Hashable]:
        with self.answer(query):  # Planning it locks them.
            return self._identities("relation FROM pg_locks WHERE pid = pg_backend_pid()")


class Mysql(System):
    dialect, package = "mysql+pymysql", "PyMySQL"
    variables = ("MYSQL_PWD", "MYSQL_HOST")
    types: ClassVar = {"string": "LONGTEXT", "timestamp": "DATETIME(6)"}
    types |= {"time": "TIME(6)", "span": "TIME(6)"}
    table_options = "ENGINE = InnoDB CHARACTER SET utf8mb4"
    attached = """SELECT trigger_name FROM information_schema.triggers
        WHERE event_object_schema = database() AND event_object_table = :table ORDER BY 1"""
    without_transactions = """SELECT engine FROM information_schema.tables
        JOIN information_schema.engines USING (engine)
        WHERE table_schema = database() AND table_name = :table AND transactions <> 'YES'"""
    _COMPUTED = """SELECT (SELECT count(*) FROM information_schema.views
            WHERE table_schema = database() AND table_name = :table)
        + (SELECT count(*) FROM information_schema.columns
            WHERE table_schema = database() AND table_name = :table AND extra LIKE 'VIRTUAL%')"""
    # By the protocol's code for a type.
    _KINDS: ClassVar = {
        **dict.fromkeys((1, 2, 3, 8, 9, 13, 16), "integer"),
        0: "decimal",
        246: "decimal",
        4: "real",
        5: "real",
        7: "instant",
        10: "date",
        11: "time",
        12: "timestamp",
    }

    def engine(self, password: str) -> sa.Engine:
        from pymysql.converters import encoders
        from pymysql.cursors import SSCursor

        self._unbuffered, host = SSCursor, self.place.host.strip()
        # All but numbers are left as text, which Arrow reads far faster than the driver.
        parsers = {"integer": int, "real": float}
        decoders = {code: parsers[kind] for code, kind in self._KINDS.items() if kind in parsers}
        return self._engine(
            **{"unix_socket" if host.startswith("/") else "host": host},
            port=self.place.port_number,
            database=self.place.database,
            user=self.place.user or None,
            password=password.encode(),
            charset="utf8mb4",
            local_infile=False,
            read_timeout=_PATIENCE_SECONDS,  # Another kind of server would never say hello.
            conv={**encoders, **decoders, 16: int.from_bytes},
            **self._checks(),
        )

    def _checks(self) -> dict[str, Any]:
        """Left to itself, the driver encrypts if the server offers to, and verifies nothing."""
        if not self.place.is_verified:
            return {}
        return {
            "ssl_ca": self.place.ca_file or certifi.where(),
            "ssl_verify_cert": True,
            "ssl_verify_identity": self.place.verify == "full",
        }

    def reason(self, error: Any) -> str:
        return str(error.args[-1])

    def start(self, connection: sa.Connection) -> None:
        super().start(connection)
        self.driver._read_timeout = None
        if not self.writing:
            self.run("SET SESSION TRANSACTION READ ONLY")
            return
        # A fixed offset has no hour that comes twice, and today's keeps a DEFAULT NOW() right.
        minutes = self.run("SELECT timestampdiff(MINUTE, utc_timestamp(), now())").scalar_one()
        self._offset, (hours, rest) = timedelta(minutes=minutes), divmod(abs(minutes), 60)
        self.run(f"SET time_zone = '{'-' if minutes < 0 else '+'}{hours}:{rest:02}'")
        strict = "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'"
        self.run(f"SET sql_mode = concat_ws(',', nullif(@@sql_mode, ''), {strict})")

    def as_sent(self, instants: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.add(instants.cast(pa.timestamp("us")), self._offset)

    def prepare_to_read(self, table: str) -> None:
        """UTC loses no instant, but a view or a virtual column may go by the server's clock."""
        if not self.connection.scalar(sa.text(self._COMPUTED), {"table": table}):
            self.run("SET time_zone = '+0:00'")

    def in_utc(self, instants: pa.ChunkedArray, name: str, notes: Context) -> pa.ChunkedArray:
        """Only the server knows its zone's rules: it may have no more of a name than CST."""
        clocks = instants.cast(pa.int64()).fill_null(0).to_numpy() // 60_000_000 * 60
        before, after = (self._offsets((clocks // _DAY + days) * _DAY) for days in (-1, 2))
        near = (before != after) & instants.is_valid().to_numpy()
        early, late = (
            self._offsets(clocks[near] - np.nan_to_num(side[near])) == side[near]
            for side in (before, after)
        )
        after[near] = np.where(early, before[near], after[near])
        if count := int((early & late).sum()):
            notes.warn(
                N_(
                    "“{field}” has {count:time|times} from an hour that the server's clock showed "
                    "twice, read as the earlier. To tell them apart, read the table itself, or "
                    "select UNIX_TIMESTAMP of the column."
                ),
                field=name,
                count=count,
            )
        return pc.subtract(instants, pa.array(np.nan_to_num(after).astype("m8[s]")))

    def _offsets(self, instants: np.ndarray) -> np.ndarray:
        """Seconds ahead of UTC at these Unix times; NaN beyond the server's range."""
        places, distinct = pd.factorize(instants.astype(np.int64))
        asked = [f"timestampdiff(SECOND, '1970-01-01', from_unixtime({n}))" for n in distinct]
        clocks: list[int | None] = []
        for start in range(0, len(asked), _COLUMNS_AT_ONCE):
            self.context.check()
            clocks += self.run(f"SELECT {','.join(asked[start : start + _COLUMNS_AT_ONCE])}").one()
        return (np.array(clocks, float) - distinct)[places]

    def stop(self) -> None:
        with self.connection.engine.connect() as other:
            other.exec_driver_sql(f"KILL QUERY {self.driver.thread_id()}")

    @contextmanager
    def answer(self, query: str) -> Iterator[Answer]:
        # Parsed and not run. What is right both in brackets and alone is a SELECT with no INTO.
        cursor = self.driver.cursor(self._unbuffered)
        cursor.execute("PREPARE ponkan_query FROM %s", [f"SELECT EXISTS (\n{query}\n)"])
        cursor.execute(query)
        try:
            yield cursor, [(c[0], self._kind_of(c[1], c[3])) for c in cursor.description]
        finally:
            with suppress(self.driver.Error, sa.exc.DBAPIError):
                if not self.driver.open:  # Ctrl+C has closed it, yet it would read on.
                    cursor._result.unbuffered_active = False
                if cursor.fetchone():  # Closing it would wait for all the other rows.
                    self.stop()
                cursor.close()

    def _kind_of(self, code: int, length: int) -> str:
        return "boolean" if code in (1, 16) and length == 1 else self._KINDS.get(code, "string")

    def takes_as_text(self, kind: pa.DataType) -> bool:
        return pa.types.is_temporal(kind)

    def stamped(self, columns: Sequence[str]) -> str:
        cells = (f"ifnull(crc32(cast({column} AS binary)), '')" for column in columns)
        return f"crc32(concat_ws(',', {', '.join(cells)}))"  # The driver is slow with each cell.

    def renames(self, pairs: Sequence[tuple[str, str]]) -> list[str]:
        return ["RENAME TABLE " + ", ".join(f"{old} TO {new}" for old, new in pairs)]

    def identity(self, table: str, schema: str | None) -> Hashable:
        return *self.run("SELECT @@hostname, @@datadir").one(), super().identity(table, schema)


SYSTEMS = {"sqlite": Sqlite, "postgresql": Postgresql, "mysql": Mysql, "other": System}
