"""The Reclassify node: gives a field's values new ones, to rename or to group them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from ponkan.nodes.fields.derive import numbers_or_text
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.measuring import LARGEST_SET, true_value
from ponkan.streams.naming import refuse_taken, typed_for
from ponkan.streams.node import Node, State
from ponkan.streams.rows import DTYPES, as_text, taken
from ponkan.streams.schema import Field, Schema, Storage, Value
from ponkan.streams.settings import Settings, setting
from ponkan.streams.summaries import few_values, valid_pieces
from ponkan.streams.values import is_blank, natural_key, nulled, plain, shown, typed

NULL = shown(None)


class ReclassifySettings(Settings):
    field: str = setting("", N_("Field"), N_("The field whose values change."), editor="field")
    name: str = setting(
        "",
        N_("New field"),
        N_("Leave it empty to change the field itself."),
        affects="output",
    )
    values: dict[str, Value] = setting(
        {},
        N_("New values"),
        N_("Select several rows to give them one value. $null$ stands for null."),
        editor="value_map",
        affects="output",
    )
    others: Literal["keep", "default"] = setting(
        "keep",
        N_("Other values"),
        N_("Those with no new value. Missing ones stay missing."),
        labels={"keep": N_("Stay as they are"), "default": N_("Take the default value")},
        affects="output",
    )
    default: Value = setting(
        "",
        N_("Default value"),
        N_("Leave it empty for null."),
        when={"others": ("default",)},
        affects="output",
    )


class Reclassify(Node[ReclassifySettings]):
    type_id = "reclassify"
    title = N_("Reclassify")
    help = N_("Rename a field's values, or put them into groups.")
    category = "fields"
    settings_type = ReclassifySettings

    def caption(self, settings: ReclassifySettings) -> str:
        return settings.name.strip() or settings.field

    def row_by_row(self, settings: ReclassifySettings) -> bool:
        return True

    def reads(self, settings: ReclassifySettings, schema: Schema) -> set[str]:
        return {settings.field}

    def writes(self, settings: ReclassifySettings, schema: Schema) -> set[str]:
        return {self.caption(settings)}

    def configure(
        self, settings: ReclassifySettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        if not settings.field:
            raise StreamError(_("No field is chosen. Choose one."))
        schema, name = inputs[0], self.caption(settings)
        old = schema[settings.field]
        new = _Recoding(settings, old).described(name, state["values"] if state else None)
        if name != old.name:
            refuse_taken([name], schema)
            return with_derived(schema, [(new, [old.name])])
        tells = old.lineage.tells_outcome or old.prediction is not None
        lineage = replace(old.lineage, tells_outcome=tells)
        return schema.with_fields([new.but(role=old.role, label=old.label, lineage=lineage)])

    def fit(self, settings: ReclassifySettings, inputs: Sequence[Data], context: Context) -> State:
        """Only to list the values. No row's new value depends on it."""
        return {"values": values_of(inputs[0], settings.field)}

    def apply(
        self, settings: ReclassifySettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data = inputs[0]
        codes, found = pd.factorize(data.column(settings.field).values, use_na_sentinel=False)
        values = pd.Series(found)
        recoding = _Recoding(settings, data.schema[settings.field])
        seen = pd.Index(values)
        if unused := [shown(plain(value)) for value in recoding.old if value not in seen]:
            context.note(
                N_("No row of “{field}” holds {values}."), field=settings.field, values=unused
            )
        column = taken(recoding(values), codes)
        if (name := self.caption(settings)) in data.schema:
            frame = data.frame.copy(deep=False)
            frame[name] = column
            return frame
        return pd.concat([data.frame, column.rename(name)], axis=1)


def values_of(data: Data, name: str) -> list[Value] | None:
    """A field's valid values in order, or None where they are too many for a set."""
    values = few_values(valid_pieces(data, data.schema[name]), LARGEST_SET)
    return None if values is None else sorted(map(plain, values), key=natural_key)


class _Recoding:
    def __init__(self, settings: ReclassifySettings, field: Field) -> None:
        self.field, self.keeps = field, settings.others == "keep"
        given = {old: shown(new) for old, new in settings.values.items() if shown(new)}
        for_null = given.pop(NULL, NULL)
        changes = {typed_for(field, old): new for old, new in given.items()}
        self.old = list(changes)
        # The last two are for missing values and for all others.
        texts = [*changes.values(), for_null, NULL if self.keeps else shown(settings.default)]
        self.new, self.storage = self._stored(["" if text == NULL else text for text in texts])

    def _stored(self, texts: list[str]) -> tuple[list[Any], Storage]:
        values, storage = numbers_or_text(texts)
        if not self.keeps:
            return values, storage
        own = self.field.storage
        if self.field.is_numeric and storage != "string":
            return values, "real" if "real" in (own, storage) else "integer"
        held = [typed(text, own) if text else None for text in texts]
        fits = not self.field.is_numeric and held.count(None) == texts.count("")
        if fits or not any(texts):
            return held, own
        return [text or None for text in texts], "string"

    def __call__(self, column: pd.Series) -> pd.Series:
        places = pd.Index(self.old, dtype=None if self.old else column.dtype).get_indexer(column)
        missing = column.isna().to_numpy() | is_blank(column, self.field)
        places = np.where((places < 0) & missing, len(self.old), places)
        new = pd.Series(self.new, dtype=DTYPES.get(self.storage, column.dtype))
        if not self.keeps:
            return taken(new, places % len(new))
        kept = nulled(column, missing)
        kept = as_text(kept, self.field.storage) if self.storage == "string" else kept
        both = pd.concat([new, kept.astype(new.dtype)])
        return taken(both, np.where(places < 0, len(new) + np.arange(len(column)), places))

    def described(self, name: str, seen: list[Value] | None) -> Field:
        """The new field. It is left unmeasured where its values cannot be known."""
        old = self.field
        is_quantity = old.measurement == "range" or not (
            old.is_categorical or old.storage == "string"
        )
        if self.keeps and self.storage != "string" and is_quantity:
            return Field(name, self.storage)
        if self.storage == "unknown" or (self.keeps and seen is None):
            return Field(name, self.storage)
        changed = dict(zip(self.old, self.new, strict=False))
        found = [
            changed.get(
                typed(v, old.storage), typed(v, self.storage) if self.keeps else self.new[-1]
            )
            for v in (*old.values, *(seen or ()))
        ]
        listed = [*found, *self.new[: None if seen is None else -1]]
        values = list(dict.fromkeys(plain(value) for value in listed if value is not None))
        if old.measurement == "ordered_set" and len(values) > 2:
            # New numbers have an order of their own, as when a scale is reversed.
            order = values if self.storage == "string" else sorted(values)
            return Field(name, self.storage, "ordered_set", values=tuple(order))
        values.sort(key=natural_key)
        if len(values) < 2 or (seen is None and len(values) == 2):
            return Field(name, self.storage)
        if len(values) > 2:
            return Field(name, self.storage, "set", values=tuple(values), guessed=True)
        yes = true_value(values)
        return Field(name, self.storage, "flag", values=tuple(values), true_value=yes, guessed=True)
