"""Rows added to a table whose types Ponkan did not choose. No value may be shifted or narrowed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from secrets import token_hex
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.databases.options import DatabaseExportSettings
from ponkan.streams.io.databases.session import Session
from ponkan.streams.io.databases.values import column_of, spelled
from ponkan.streams.io.raw_table import matched
from ponkan.streams.language import N_, _

_LONGEST_QUOTE = 60
# Text that means one moment, however the server is set.
_CLOCK = r"^\d{4}[-/]\d\d?[-/]\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d{1,6})?)?)?"
_OFFSET = r" ?(Z|UTC|[-+]\d\d(:?\d\d)?)"
# A server only spells these in its own way.
_RESPELLED = ("BOOLEAN", "JSON", "JSONB", "UUID", "BYTEA", "MACADDR")


def append(
    session: Session,
    settings: DatabaseExportSettings,
    own_types: dict[str, str],
    batches: Iterable[pa.Table],
) -> None:
    """A refusal ends the transaction, which takes back the rows that went before."""
    system, table = session.system, settings.table
    engines = sa.text(system.without_transactions)
    if engines.text and (engine := system.connection.scalar(engines, {"table": table})):
        raise StreamError(
            _(
                "The table “{table}” is kept by {engine}, which could not take the rows back if "
                "the export failed. Convert it to InnoDB, or write another table.",
                table=table,
                engine=engine,
            )
        )
    kinds = session.kinds(table)
    found = {column["name"]: column for column in session.columns(table)}
    names = matched(list(own_types), found)
    if extra := [field for field in own_types if field not in names]:
        raise StreamError(
            _(
                "The table “{table}” has no column for {fields}. Leave them out, or write another "
                "table.",
                table=table,
                fields=extra,
            )
        )
    columns = {
        name: _Column(session, settings, field, found[name], kinds.get(name, ""), own_types[field])
        for field, name in names.items()
    }
    for batch in batches:
        sent = {name: column.fitted(batch[column.field]) for name, column in columns.items()}
        session.insert(session.full_name(table), pa.table(sent))


@dataclass
class _Column:
    session: Session
    settings: DatabaseExportSettings
    field: str
    about: Any  # as SQLAlchemy finds it
    kind: str
    own_type: str  # the one that Ponkan would have given it

    @cached_property
    def declared(self) -> str:
        try:
            return self.about["type"].compile(self.session.dialect)
        except sa.exc.CompileError:
            return "?"

    @cached_property
    def zone(self) -> str:
        return _zone_of(self.field, self.settings, self.session.context)

    @cached_property
    def trial(self) -> str:
        """A table that is made from a query converts values as the query's columns do."""
        session, name = self.session, f"ponkan_{token_hex(8)}"
        session.system.run(
            f"CREATE TEMPORARY TABLE {name} AS SELECT 1000000000 AS place, "
            f"{session.quoted(self.about['name'])} AS kept "
            f"FROM {session.full_name(self.settings.table)} WHERE 1 = 0"
        )
        return name

    def fitted(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        """The values to send, once it is known that the column keeps them all."""
        if self.kind == "instant" or getattr(self.about["type"], "timezone", False):
            if pa.types.is_large_string(values.type):
                moments = _moments(values, _CLOCK + _OFFSET)
                self._refuse(values.filter(moments.is_null()).drop_null())
                values = moments.cast(pa.timestamp("us", "UTC"))
            elif values.type in (pa.date32(), pa.timestamp("us")):
                values = _instants(values, self.field, self.zone)
            if values.null_count and not self.about["nullable"]:  # MySQL would store the present.
                self._refuse(pa.array(["NULL"]))
        is_whole = pa.types.is_integer(values.type) and isinstance(self.about["type"], sa.Integer)
        is_respelled = self.settings.server and self.declared in _RESPELLED
        if not (is_whole or is_respelled or self.declared == self.own_type):
            sent = pc.unique(values).drop_null()
            self._refuse(sent.filter(self._changes(sent)) if len(sent) else sent)
        return values

    def _changes(self, sent: pa.Array) -> pa.Array:
        """Which of them read back as something else."""
        session, system = self.session, self.session.system
        system.run(f"DELETE FROM {self.trial}")
        session.insert(self.trial, pa.table({"place": np.arange(len(sent)), "kept": sent}))
        with system.answer(f"SELECT kept FROM {self.trial} ORDER BY place") as (cursor, _kinds):
            parts = [batch[0] for batch in session.batches(cursor)]
        is_digits = self.kind == "decimal" and sent.type == pa.large_string()  # 12.10 keeps its 0.
        kind = "string" if is_digits else self.kind
        kept = column_of("", kind, parts, system, Context()).values.combine_chunks()
        sent_text, kept_text = (pa.types.is_large_string(side.type) for side in (sent, kept))
        # SQLite would keep these whole, but those who read the column by its type would not.
        if sent_text and kept_text and self.kind in ("integer", "real"):
            kept = pc.if_else(pc.match_substring_regex(sent, r"^[-.\d]+$"), kept, None)
        if self.kind == "date":
            has_time = pc.match_substring_regex(spelled(sent), "[ T][0:.]*[1-9]")
            kept = pc.if_else(has_time, None, kept)
        try:
            if sent_text and pa.types.is_timestamp(kept.type):
                sent = _moments(sent, _CLOCK)
            elif sent_text or (kept_text and pa.types.is_temporal(sent.type)):
                sent, kept = spelled(sent), spelled(kept)
            elif self.declared == "REAL" and self.settings.server and sent.type == pa.int64():
                kept = kept.cast(pa.float32())  # It is shown with fewer digits than it has.
            return pc.not_equal(kept.cast(sent.type), sent).fill_null(True)
        except pa.ArrowException:  # What is kept is not even of the field's kind.
            return sent.is_valid()

    def _refuse(self, misfits: pa.Array) -> None:
        if len(misfits):
            raise StreamError(
                _(
                    "The column “{field}” of “{table}” has the type {type}, which cannot hold "
                    "“{value}” as it is, so nothing was written. Round or convert the field, "
                    "or write another table.",
                    field=self.field,
                    table=self.settings.table,
                    type=self.declared,
                    value=str(misfits[0].as_py())[:_LONGEST_QUOTE],
                )
            )


def _moments(text: pa.Array, pattern: str) -> pa.Array:
    """Missing where the text is unclear; in UTC where it has an offset."""
    clear = pc.if_else(pc.match_substring_regex(text, pattern + "$"), text, None).to_pandas()
    moments = pd.to_datetime(
        clear.str.replace("UTC", "Z"), format="ISO8601", utc=True, errors="coerce"
    )
    return pa.array(moments).cast(pa.timestamp("us"))


def _zone_of(name: str, settings: DatabaseExportSettings, context: Context) -> str:
    """A field holds clock readings alone. The source that dropped their zone has noted it."""
    read: set[tuple[str, str]] = set()
    if above := context.upstream:
        notes = (
            n for node in above.graph.ancestors(above.node) for n in above.outcomes[node].notes
        )
        facts = (note.message.values for note in notes)
        read = {(f["field"], f["zone"]) for f in facts if "field" in f and "zone" in f}
    zones = {zone for field, zone in read if field == name} or {zone for _field, zone in read}
    if len(zones) > 1 and not settings.time_zone:
        raise StreamError(
            _(
                "The times in “{field}” may be in any of {zones}. Say which in “Time zone” "
                "(time_zone).",
                field=name,
                zones=sorted(zones),
            )
        )
    zone = settings.time_zone or next(iter(zones), "UTC")
    context.note(N_("The times in “{field}” are taken to be in {zone}."), field=name, zone=zone)
    return zone


def _instants(clocks: pa.ChunkedArray, name: str, zone: str) -> pa.Array:
    readings = pd.DatetimeIndex(clocks.cast(pa.timestamp("us")).to_numpy())
    instants = readings.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").tz_convert(None)
    if len(unclear := readings[instants.isna() & readings.notna()]):
        raise StreamError(
            _(
                "“{field}” has the time {value}, which the clocks in {zone} skipped or showed "
                "twice, so nothing was written. Give the times in UTC.",
                field=name,
                value=unclear[0],
                zone=zone,
            )
        )
    return pa.array(instants).cast(pa.timestamp("us", "UTC"))
