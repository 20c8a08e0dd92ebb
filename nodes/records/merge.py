"""The Merge node: joins inputs side by side, by key fields, by a condition or by order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from ponkan.nodes.algorithms.relational.combining import (
    column_for,
    common_storage,
    order_setting,
    ordered,
    united,
)
from ponkan.nodes.algorithms.relational.matching import Matching
from ponkan.nodes.algorithms.relational.pairing import pairs_where, with_lone, without
from ponkan.streams.clem.expression import Expression, traits
from ponkan.streams.clem.node import ExpressionSettings
from ponkan.streams.columns import Column, Counting, Held, written
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, NewData, Operation, Replay, ScoringInput
from ponkan.streams.engine.lineage import guarded, matched
from ponkan.streams.errors import StreamError, with_suggestion
from ponkan.streams.facts import NO_ROW
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.long_data import (
    batches_of,
    columns_of,
    gathered,
    narrowed_to,
    refuse_too_large,
    room_for_numbers,
    rows_at,
    side_by_side,
)
from ponkan.streams.naming import fresh_name, renamed
from ponkan.streams.node import Clock, Node, State
from ponkan.streams.rows import taken
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import setting
from ponkan.streams.values import plain, shown

_EXAMPLES = 3


class MergeSettings(ExpressionSettings):
    order: tuple[int, ...] = order_setting(N_("The first gives the rows their order."))
    join: Literal["inner", "left", "outer", "anti", "order"] = setting(
        "inner",
        N_("Join"),
        N_("Which rows come out. A missing key matches nothing."),
        labels={
            "inner": N_("Inner: only rows that match"),
            "left": N_("Left: every row of the first input"),
            "outer": N_("Outer: every row of every input"),
            "anti": N_("Anti: rows of the first input with no match"),
            "order": N_("By order: row beside row, with no keys"),
        },
    )
    keys: tuple[str, ...] = setting(
        (),
        N_("Key fields"),
        N_("Every input needs them under the same names. A Filter can rename them."),
        editor="common_fields",
        when={"join": ("inner", "left", "outer", "anti")},
    )
    condition: str = setting(
        "",
        N_("Condition"),
        N_("Beside the keys or in their place, for two inputs: day >= start and day <= finish"),
        when={"join": ("inner", "left", "outer", "anti")},
    )

    def texts(self) -> Iterator[str]:
        if self.has_condition:
            yield self.condition

    @property
    def has_condition(self) -> bool:
        return self.join != "order" and bool(self.condition.strip())

    @property
    def key_names(self) -> list[str]:
        return [] if self.join == "order" else list(dict.fromkeys(self.keys))


class Merge(Node[MergeSettings]):
    type_id = "merge"
    title = N_("Merge")
    help = N_("Join inputs side by side, by key fields or by order.")
    category = "records"
    settings_type = MergeSettings
    changes_rows = True
    min_inputs = 2
    max_inputs = None

    def row_by_row(self, settings: MergeSettings) -> bool:
        return settings.join in ("inner", "left", "anti")

    def clock(self, settings: MergeSettings) -> Clock:
        return traits(settings.condition).clock if settings.has_condition else ""

    def dataflow(
        self, settings: MergeSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        first, *others = ordered(range(len(inputs)), settings.order)
        merged, carried = inputs[first], {name: (first, name) for name in inputs[first].names}
        for number, index in enumerate(others, 2):
            names = _new_names(settings, merged, inputs[index], number)
            carried |= {new: (index, old) for old, new in names.items()}
            merged = _joined_schema(settings, merged, inputs[index], number)
        reads = set(settings.key_names)
        if settings.has_condition:
            condition, _schema, names = _condition(settings, inputs[first], inputs[others[0]])
            old_names = {new: old for old, new in names.items()}
            reads |= {old_names.get(name, name) for name in condition.reads}
        return Dataflow([Operation(reads)], carried)

    def for_scoring(self, settings: MergeSettings, new: NewData) -> Replay:
        # A table that only brought the answers has none for new rows, and would drop them all.
        order = ordered(range(len(new.inputs)), settings.order)
        brought = {index: _answers_in(new.inputs[index], settings.key_names) for index in order}
        kept = [index for index in order if not brought[index]] or order
        answers = tuple(name for index in order if index not in kept for name in brought[index])
        # New rows are in no partition, so that is no key for them.
        drawn = {field.name for each in new.inputs for field in each.schema.with_role("partition")}
        rest = settings.but(keys=[name for name in settings.keys if name not in drawn], order=())
        return Replay(rest if len(kept) > 1 else None, answers, kept)

    def configure(
        self, settings: MergeSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schemas = ordered(inputs, settings.order)
        if settings.has_condition:
            if len(schemas) > 2:
                raise StreamError(_("A condition joins two inputs. Use a second Merge for more."))
            _condition(settings, *schemas)
        elif settings.join != "order" and not settings.keys:
            raise StreamError(_("Choose the key fields, whose values must match."))
        for name in settings.key_names:
            for number, schema in enumerate(schemas, 1):
                if schema.complete and name not in schema:
                    text = _("Input {n} has no key field called “{name}”.", n=number, name=name)
                    raise StreamError(with_suggestion(text, name, schema.names))
            common_storage([schema[name] for schema in schemas])
        merged = schemas[0]
        for number, schema in enumerate(schemas[1:], 2):
            merged = _joined_schema(settings, merged, schema, number)
        return merged

    def apply(
        self, settings: MergeSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        merged, *others = ordered(inputs, settings.order)
        for number, right in enumerate(others, 2):
            context.check()
            merged = _joined(settings, merged, right, number, context)
        return merged


def _answers_in(table: ScoringInput, keys: list[str]) -> list[str]:
    """An input's unavailable fields, unless it is of use to new rows too."""
    if table.has_new_rows or any(name not in keys for name in table.needed):
        return []
    return [name for name in table.unavailable if name not in keys]


def _new_names(settings: MergeSettings, left: Schema, right: Schema, n: int) -> dict[str, str]:
    """What the fields that input n brings are called from here on."""
    used, names, keys = {*left.names, *right.names}, {}, settings.key_names
    for name in right.names if settings.join != "anti" else ():
        if name not in keys:
            names[name] = fresh_name(f"{name}_{n}", used) if name in left else name
            used.add(names[name])
    return names


def _joined_schema(settings: MergeSettings, left: Schema, right: Schema, n: int) -> Schema:
    if settings.join == "anti":
        return left
    names = _new_names(settings, left, right, n)
    own = [field for field in left if field.name not in settings.key_names]
    new = [right[old] for old in names]
    fields = list(matched(own, left, (f for f in new if f.name not in left), right))
    brought = matched(new, right, own, left)
    for name in settings.key_names if settings.join == "outer" else ():
        both = [left[name], right[name]]
        fields.append(united(both, common_storage(both)))
    for old, name in names.items():
        field = renamed(brought[old], names)
        if name != old:
            field = _second_of_its_name(field, left[old])
        if field.role in ("partition", "weight") and left.with_role(field.role):
            field = field.but(role="none")
        fields.append(field)
    picks = left.picks | right.picks if settings.join == "inner" else left.picks
    merged = left.with_fields(fields).but(complete=left.complete and right.complete, picks=picks)
    return guarded(merged, ())


def _second_of_its_name(field: Field, first: Field) -> Field:
    """It may well be a copy of the first, and so give a target away."""
    sources = field.lineage.sources | {first.first_name}
    field = field.but(lineage=replace(field.lineage, known_as=field.name, sources=sources))
    return field if first.role == "input" else field.but(role="none")


def _joined(settings: MergeSettings, left: Data, right: Data, n: int, context: Context) -> Data:
    schema = _joined_schema(settings, left.schema, right.schema, n)
    names = _new_names(settings, left.schema, right.schema, n)
    if settings.join == "order":
        left_rows, right_rows = _by_order(len(left), len(right), n, context)
    elif settings.has_condition:
        left_rows, right_rows = _by_condition(settings, left, right, context)
    else:
        left_rows, right_rows = _by_keys(settings, left, right, n, context)
    if clashes := [new for old, new in names.items() if old != new]:
        context.note(N_("Renamed, as the names were taken: {fields}."), fields=clashes)
    own = _rows(left, left_rows, context)
    if settings.join == "anti":
        return own
    merged = side_by_side(own, _rows(narrowed_to(right, names), right_rows, context), schema)
    if settings.join != "outer" or not settings.keys:
        return merged
    keys = {name: name for name in settings.key_names}
    theirs = rows_at(narrowed_to(right, keys), right_rows, context)
    return side_by_side(merged, gathered(_either(own, theirs, left_rows, schema)), schema)


def _either(left: Data, right: Data, left_rows: Column, schema: Schema) -> Iterator[Data]:
    """An outer join's keys: the left row's, where there is one. `right` has only the keys."""
    keys, first = list(columns_of(right)), 0
    for batches in zip(batches_of(left, keys), batches_of(right, keys), strict=True):
        size = len(batches[0])
        rows = np.arange(size) + size * (left_rows.span(first, first + size) == NO_ROW)
        both = {name: pd.concat([column_for(b, schema[name]) for b in batches]) for name in keys}
        yield Data(pd.DataFrame({name: taken(both[name], rows) for name in keys}), schema)
        first += size


def _rows(data: Data, rows: Column, context: Context) -> Data:
    pieces = zip(rows.pieces(), Counting(0, len(data)).pieces(), strict=True)
    is_same = rows.rows == len(data) and all(np.array_equal(*pair) for pair in pieces)
    return data if is_same else rows_at(data, rows, context)


def _by_order(left: int, right: int, n: int, context: Context) -> Sequence[Column]:
    if left != right:
        context.warn(
            N_("Input {n} has {count:row|rows} beside {other}, so the shorter ends in nulls."),
            n=n,
            count=right,
            other=left,
        )
    numbers = Counting(0, max(left, right))
    return [
        written((np.where(p < rows, p, NO_ROW) for p in numbers.pieces()), room_for_numbers())
        for rows in (left, right)
    ]


def _condition(
    settings: MergeSettings, left: Schema, right: Schema
) -> tuple[Expression, Schema, dict[str, str]]:
    """With the fields that it may read, and what the second input's are called among them."""
    words = traits(settings.condition)
    if words.learns or not words.row_by_row:
        raise StreamError(_("A Merge's condition sees one pair of rows. Derive the rest above it."))
    inner = settings.but(join="inner")
    schema = _joined_schema(inner, left, right, 2)
    return settings.expression("condition", schema), schema, _new_names(inner, left, right, 2)


def _by_condition(
    settings: MergeSettings, left: Data, right: Data, context: Context
) -> Sequence[Column]:
    condition, schema, names = _condition(settings, left.schema, right.schema)
    pairs = pairs_where(condition, schema, (left, right), names, settings.key_names, context)
    lone = without(pairs[0], len(left))
    if settings.join == "anti":
        return [Held(lone)] * 2
    refuse_too_large(len(pairs[0]), [left, right], "")
    if added := len(pairs[0]) + len(lone) - len(left):
        context.note(N_("Rows that match more than once added {count:row|rows}."), count=added)
    if len(lone) and settings.join == "inner":
        context.warn(N_("Dropped {count:row|rows} that matched nothing."), count=len(lone))
    elif settings.join != "inner":
        others = without(pairs[1], len(right)) if settings.join == "outer" else lone[:0]
        pairs = with_lone(pairs, lone, others)
    return [Held(rows) for rows in pairs]


def _by_keys(
    settings: MergeSettings, left: Data, right: Data, n: int, context: Context
) -> Sequence[Column]:
    join, keys = settings.join, settings.key_names
    with Matching(left, right, keys, context) as matching:
        if join == "anti":
            return [matching.without_match()] * 2
        added, most_repeated = matching.repeats()
        if added:
            example = _examples(left, keys, [most_repeated])
            cause = _("Keys such as {keys} repeat in input {n}.", keys=example, n=n)
            refuse_too_large(len(left) + added, [left, right], cause)
        rows = matching.pairs(join, counts_right=not context.is_chunk)
    lone_left, lone_right = matching.lone_left, matching.lone_right
    paired = len(left) - lone_left.count
    if added:
        context.warn(
            N_(
                "Keys such as {keys} repeat in input {n}, so {count:row|rows} became {total}. If "
                "that is not meant, add a key field, or use Distinct or Aggregate first."
            ),
            keys=example,
            n=n,
            count=paired,
            total=paired + added,
        )
    # Rows that the first input loses are seldom meant to go; a lookup table's spare ones are.
    if lone_left.count:
        tell = context.warn if join == "inner" or not paired else context.note
        tell(
            N_("Dropped {count:row|rows} with no match in input {n}, such as {keys}.")
            if join == "inner"
            else N_("Kept {count:row|rows} with no match in input {n}, such as {keys}."),
            count=lone_left.count,
            n=n,
            keys=_examples(left, keys, lone_left.first),
        )
    if lone_right.count:
        context.note(
            N_("Added {count:row|rows} of input {n} that matched nothing, such as {keys}.")
            if join == "outer"
            else N_("Left out {count:row|rows} of input {n} that matched nothing, such as {keys}."),
            count=lone_right.count,
            n=n,
            keys=_examples(right, keys, lone_right.first),
        )
    if missing := lone_left.keyless + lone_right.keyless:
        context.note(N_("A key is missing in {count:row|rows}."), count=missing)
    return rows


def _examples(data: Data, keys: list[str], rows: list[int]) -> list[str]:
    """Quoted, so that a stray space shows."""
    head = (
        narrowed_to(data, {name: name for name in keys})
        .at(np.array(rows))
        .frame.itertuples(index=False)
    )
    texts = (f"“{' / '.join(shown(plain(value)) for value in key)}”" for key in head)
    return list(dict.fromkeys(texts))[:_EXAMPLES]
