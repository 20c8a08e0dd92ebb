"""How much each training row counts: case weights, and the balancing of rare classes."""

from __future__ import annotations

from dataclasses import replace

from ponkan.nodes.coding.coders import Oddities
from ponkan.nodes.modeling.choosing import Lesson
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import as_numbers


class WeightSettings(Settings):
    weight_field: str = setting(
        "",
        N_("Case weight"),
        N_("A field of numbers that says how much each row counts. It is then not an input."),
        editor="field",
        accepts=lambda field: field.is_numeric and field.role != "target",
        expert=True,
    )
    balance: bool = setting(
        False,
        N_("Balance rare classes"),
        N_("Give every class the same total weight, so that rare ones are found more often."),
    )


def weight_field(settings: WeightSettings, schema: Schema) -> Field | None:
    """Raises StreamError if the named field cannot give weights."""
    if not settings.weight_field:
        return None
    field = schema[settings.weight_field]
    if field.role == "target" or not (field.is_numeric or field.storage == "unknown"):
        raise StreamError(
            _(
                "“{field}” cannot give case weights. Choose a field of numbers that is no target.",
                field=field.name,
            )
        )
    return field


def weighed(settings: WeightSettings, data: Data, context: Context) -> Data:
    """The rows that count at all, with the weight field no longer an input."""
    field = weight_field(settings, data.schema)
    if field is None or not len(data):
        return data
    weights = as_numbers(data.valid(field.name))
    if wrong := int(np.count_nonzero((weights < 0) | np.isinf(weights))):
        raise StreamError(
            _(
                "The case weight “{field}” is negative or infinite in {count:row|rows}. Correct "
                "those values, or declare them blank.",
                field=field.name,
                count=wrong,
            )
        )
    counted = weights > 0
    if not counted.any():
        raise StreamError(
            _("No training row has a case weight “{field}” above 0.", field=field.name)
        )
    if not counted.all():
        context.note(
            N_("Not trained on {count:row|rows} whose case weight is 0 or missing."),
            count=int((~counted).sum()),
        )
        data = data.where(counted)
    return data.with_schema(data.schema.with_fields([field.but(role="none")]))


def with_weights(settings: WeightSettings, lesson: Lesson, context: Context) -> Lesson:
    """For a lesson prepared from what `weighed` gave."""
    if not (settings.weight_field or settings.balance):
        return lesson
    weights = np.ones(len(lesson.data))
    if settings.weight_field:
        weights = as_numbers(lesson.data.valid(settings.weight_field))
        weights = weights / weights.max()
    if settings.balance:
        weights = _balanced(weights, lesson, context)
    return replace(lesson, weights=weights)


def _balanced(weights: np.ndarray, lesson: Lesson, context: Context) -> np.ndarray:
    """With several targets, the mean of the weights that would balance each."""
    coders = [coder for coder in lesson.targets if not coder.is_number]
    if not coders:
        context.note(N_("No target has classes, so there was nothing to balance."))
        return weights
    balanced = np.zeros(len(weights))
    for coder in coders:
        classes = coder.read(lesson.data.column(coder.name), Oddities())
        totals = np.bincount(classes, weights)
        balanced += weights / (totals[classes] * np.count_nonzero(totals))
    context.note(
        N_("Balanced {fields}: the probabilities are as if every class were equally common."),
        fields=[coder.name for coder in coders],
    )
    return balanced
