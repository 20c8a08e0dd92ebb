"""Keeps a field that was worked out from a target, or from a prediction, away from models.

Such a field gives the answer away. The target may be chosen before or after the field is made,
so each field remembers what it came from.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache

from ponkan.streams.context import Context
from ponkan.streams.language import N_
from ponkan.streams.naming import MODEL_OUTPUT_NAME
from ponkan.streams.schema import Field, Lineage, Schema


def with_derived(schema: Schema, made: Iterable[tuple[Field, Iterable[str]]]) -> Schema:
    """Add or replace fields, each with the names of the incoming fields that it is made from."""
    read: dict[str, Field] = {}

    @cache  # Hundreds of components may be made from the same thousands of fields.
    def inherited(names: tuple[str, ...]) -> Lineage:
        read.update({n: _named(schema[n]) for n in names if n in schema and n not in read})
        parents = [read[name] for name in names if name in read]
        own = Lineage("", frozenset(p.first_name for p in parents), any(map(_is_outcome, parents)))
        return replace(joined([own, *(p.lineage for p in parents)]), filled=False)

    fields = []
    for field, names in made:
        lineage = replace(
            joined([field.lineage, inherited(tuple(names))]), known_as=field.first_name
        )
        role = "none" if lineage.tells_outcome and field.role == "input" else field.role
        fields.append(field.but(lineage=lineage, role=role))
    return schema.with_fields([*read.values(), *fields])


def joined(lineages: Sequence[Lineage]) -> Lineage:
    """Of values that come from all of these. It is known by the first one's name."""
    sources = [each.sources for each in lineages if each.sources]
    return Lineage(
        lineages[0].known_as,
        # Shared where it can be, since hundreds of fields may each have thousands.
        sources[0] if len(sources) == 1 else frozenset().union(*sources),
        any(each.tells_outcome for each in lineages),
        any(each.filled for each in lineages),
        frozenset().union(*(each.summarises for each in lineages)),
        tuple({id(record): record for each in lineages for record in each.learned}.values()),
    )


def picked(schema: Schema, condition: str, reads: Iterable[str]) -> Schema:
    """For the rows that a condition on these fields has left."""
    names = (name for each in reads if each in schema for name in schema[each].made_from)
    return schema.but(picks=schema.picks | {(condition, name) for name in names})


def matched(fields: Iterable[Field], own: Schema, others: Iterable[Field], other: Schema) -> Schema:
    """One table's fields, set beside another's. Whether a row finds a match among picked rows, and
    how many, tells of the fields that picked them, unless both tables were picked alike."""
    told = {name for _condition, name in own.picks - other.picks}
    told.intersection_update(field.first_name for field in others)

    def marked(field: Field) -> Field:
        lineage = Lineage(sources=field.made_from | told, summarises=frozenset(told))
        return field.but(lineage=joined([field.lineage, lineage]))

    return Schema(tuple(map(marked, fields) if told else fields))


def guarded(schema: Schema, chosen: Collection[str]) -> Schema:
    """After roles have changed. `chosen` names the fields whose role the user has just set."""
    targets = {field.first_name for field in schema.with_role("target")}
    changed = []
    for field in schema.with_role("input"):
        sources = field.lineage.sources
        if field.name in chosen and sources:
            lineage = replace(field.lineage, sources=sources - targets, tells_outcome=False)
            changed.append(field.but(lineage=lineage))
        elif sources & targets:
            lineage = replace(field.lineage, tells_outcome=True)
            changed.append(field.but(role="none", lineage=lineage))
    return schema.with_fields(changed) if changed else schema


def note_kept_from_models(inputs: Sequence[Schema], output: Schema, context: Context) -> None:
    """Name the fields that a node has kept from models, since they tell the outcome."""
    came_so = {f.first_name for schema in inputs for f in schema if f.role != "input"}
    telling = (field for field in output.with_role("none") if field.lineage.tells_outcome)
    if kept := [field.name for field in telling if field.first_name not in came_so]:
        context.note(
            N_(
                "Models will not use what is worked out from a target or a prediction: {fields}. "
                "To use it all the same, give it the role Input in a Type node."
            ),
            fields=kept,
        )


def warn_of_given_targets(schema: Schema, context: Context) -> None:
    """The other way round nothing can be left out unasked, since some sources may be fair."""
    inputs = {field.first_name: field.name for field in schema.with_role("input")}
    for target in schema.with_role("target"):
        sources = target.lineage.sources
        if sources and sources <= inputs.keys() and not target.lineage.filled:
            context.warn(
                N_(
                    "The target “{field}” is worked out from inputs ({fields}), so a model need "
                    "only learn the formula. Give the role None to those not known beforehand."
                ),
                field=target.name,
                fields=sorted(inputs[source] for source in sources),
            )


def _named(field: Field) -> Field:
    return field.but(lineage=replace(field.lineage, known_as=field.first_name))


def _is_outcome(field: Field) -> bool:
    is_prediction = field.prediction or MODEL_OUTPUT_NAME.match(field.name)
    return bool(is_prediction) or field.role == "target" or field.lineage.tells_outcome
