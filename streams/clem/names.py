"""What the names in an expression stand for: fields, parameters and functions."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from ponkan.streams.clem.catalog import FUNCTIONS
from ponkan.streams.clem.columns import Column, constant
from ponkan.streams.clem.errors import ClemError, Span, write_instead
from ponkan.streams.clem.orders import order_of
from ponkan.streams.clem.sequences import Rows
from ponkan.streams.clem.signatures import Function
from ponkan.streams.clem.terms import Term, listed, literal
from ponkan.streams.data import purpose_of
from ponkan.streams.errors import StreamError, with_suggestion
from ponkan.streams.language import _, in_a_row
from ponkan.streams.parameters import PREFIX, Parameter
from ponkan.streams.schema import Field, Schema

# What people bring from other languages.
_ELSEWHERE = {"ln": "log", "len": "length", "null": "undef", "isnull": "@NULL", "int": "intof"}
_ELSEWHERE |= {"upper": "lowertoupper", "lower": "uppertolower", "pow": "**", "mean": "mean_n"}


@dataclass
class Names:
    schema: Schema
    parameters: Mapping[str, Parameter]
    # What @FIELD stands for.
    current: str | None = None
    # Gathered as names are looked up.
    reads: set[str] = dataclasses.field(default_factory=set)
    doubts: set[str] = dataclasses.field(default_factory=set)
    statistics: set[tuple[str, str]] = dataclasses.field(default_factory=set)

    def field(self, name: str, span: Span) -> Term:
        found = self.schema[name]
        self.reads.add(name)
        return Term(
            found.storage, span, lambda rows: rows.column(found), field=found, order=order_of(found)
        )

    def bare(self, name: str, typed: str, span: Span) -> Term | None:
        """A name without quotes or brackets; None if it is a function's."""
        if name.startswith("@"):
            return None
        if found := next((n for n in (typed, name) if n in self.schema), None):
            return self.field(found, span)
        if name in ("true", "false"):
            return literal(name == "true", "boolean", span)
        if name in FUNCTIONS and (self.schema.complete or not FUNCTIONS[name].arguments):
            return None
        if not self.schema.complete:
            return self.field(name, span)
        if name.lower() == "null":
            raise ClemError(write_instead(name, "undef"), span)
        error = self.no_field(name, span)
        if not self._is_near_field(name):
            advice = _("Text goes in double quotes.")
            error = ClemError(in_a_row([error.problem, advice]), span)
        raise error

    def quoted(self, name: str, span: Span) -> Term:
        if name.startswith(PREFIX) and name not in self.schema:
            return self._parameter(name.removeprefix(PREFIX), span)
        if name in self.schema or not self.schema.complete:
            return self.field(name, span)
        return replace(literal(name, "string", span), might_be_field=True)

    def function(self, name: str, span: Span) -> Function:
        if name in FUNCTIONS:
            return FUNCTIONS[name]
        if instead := _ELSEWHERE.get(name.lower()):
            problem = write_instead(name, instead)
        else:
            sentence = _("There is no function called “{name}”.", name=name)
            problem = with_suggestion(sentence, name, FUNCTIONS)
        raise ClemError(problem, span)

    def no_field(self, name: str, span: Span) -> ClemError:
        sentence = _("No field called “{name}” reaches this node.", name=name)
        return ClemError(with_suggestion(sentence, name, self.schema.names), span)

    def misspelt(self, term: Term) -> ClemError | None:
        """The likelier cause of trouble with text in single quotes: it was meant as a field."""
        if term.might_be_field and (term.value.startswith("$") or self._is_near_field(term.value)):
            return self.no_field(term.value, term.span)
        return None

    def special(self, function: Function, given: list[Term], storage: str, span: Span) -> Term:
        """A function that is answered from the schema, or from fitted state."""
        name = function.name
        if name == "undef":
            return literal(None, "null", span)
        if name == "@FIELD":
            if self.current is None:
                problem = _("@FIELD works in a Filler, or in a Derive of several fields.")
                raise ClemError(problem, span)
            return self.field(self.current, span)
        if name.startswith("@GLOBAL_") and given[0].field:
            return self._statistic(name, given[0].field.name, storage, span)
        if not self.schema.complete or any(term.storage == "unknown" for term in given):
            return literal(None, "unknown", span)
        if given:
            return listed([self.field(found, span) for found in self._list(name, given)], span)
        found = self._by_role(name, span)
        if not name.endswith("_PARTITION"):
            return self.field(found.name, span)
        purpose = name[1:].removesuffix("_PARTITION").lower()
        values = [value for value in found.values if purpose_of(value, found.name) == purpose]
        if found.values and not values:
            raise ClemError(_("The partition field has no such part."), span)
        return literal(next(iter(values), None), found.storage, span)

    def _is_near_field(self, name: str) -> bool:
        return bool(with_suggestion("", name, self.schema.names))

    def _parameter(self, name: str, span: Span) -> Term:
        if name not in self.parameters:
            sentence = _("The stream has no parameter called “{name}”.", name=name)
            raise ClemError(with_suggestion(sentence, name, self.parameters), span)
        return literal(self.parameters[name].value, self.parameters[name].storage, span)

    def _statistic(self, function: str, name: str, storage: str, span: Span) -> Term:
        self.statistics.add((name, function))

        def recall(rows: Rows) -> Column:
            if function not in rows.learned.get(name, {}):
                raise StreamError(
                    _(
                        "Nothing was learned of “{field}”, since a pinned model holds this node as "
                        "it was. Unpin the model.",
                        field=name,
                    )
                )
            return constant(rows.learned[name][function], storage)

        return Term(storage, span, recall, fixed=True)

    def _list(self, function: str, given: list[Term]) -> list[str]:
        names = self.schema.names
        if function == "@FIELDS_BETWEEN":
            first, last = sorted(names.index(term.field.name) for term in given if term.field)
            return names[first : last + 1]
        pattern = given[0].value or ""
        found = [name for name in names if fnmatchcase(name, pattern.replace("[", "[[]"))]
        if not found:
            raise ClemError(_("No field's name fits this pattern."), given[0].span)
        return found

    def _by_role(self, function: str, span: Span) -> Field:
        predictions = [f for f in self.schema if f.is_predicted]
        if function == "@PREDICTED":
            found, problem = predictions[-1:], _("No model's prediction reaches this node.")
        elif function == "@TARGET":
            # With several targets, the one that goes with @PREDICTED.
            predicted = [f.prediction.target for f in predictions[-1:] if f.prediction]
            found = [self.schema[name] for name in predicted if name in self.schema]
            found = found or self.schema.with_role("target")
            problem = _("@TARGET needs exactly one target. Choose it in a Type node above.")
        else:
            found = self.schema.with_role("partition")[-1:]
            problem = _("No partition reaches this node. Put a Partition node above it.")
        if len(found) != 1:
            raise ClemError(problem, span)
        return found[0]
