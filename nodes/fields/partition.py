"""The Partition node: marks each row as training, testing or validation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ponkan.nodes.algorithms.grouping import (
    Identities,
    copies,
    identities_of,
    repeating_identifier,
    united,
)
from ponkan.nodes.algorithms.splitting import Splitter
from ponkan.streams import spool
from ponkan.streams.columns import Held
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.plan import as_kept
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.long_data import gathered, side_by_side
from ponkan.streams.naming import refuse_taken
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import PARTS, as_numbers, plain, shown


class PartitionSettings(Settings):
    train: int = setting(
        70, N_("Training (%)"), N_("The share of rows that models learn from."), ge=0, le=100
    )
    test: int = setting(
        30, N_("Testing (%)"), N_("The share of rows kept unseen, to judge models."), ge=0, le=100
    )
    validation: int = setting(
        0,
        N_("Validation (%)"),
        N_("A third share, also unseen, for a last check after choosing among models."),
        ge=0,
        le=100,
    )
    seed: int = setting(
        1234567,
        N_("Seed"),
        N_("The same seed and shares give the same split as SPSS Modeler."),
        ge=-(2**63),
        lt=2**63,
    )
    stratified: bool = setting(
        False,
        N_("Stratified"),
        N_("Give each part the same mix of the target's values. This is not Modeler's split."),
    )
    grouping: Literal["auto", "none"] = setting(
        "auto",
        N_("Keep together"),
        N_("One customer's rows, or copies of a row, on both sides would flatter the test."),
        labels={
            "auto": N_("Rows of one Record ID or identifier, and copies"),
            "none": N_("Nothing: draw for each row, as Modeler does"),
        },
    )
    group_field: str = setting(
        "",
        N_("Group field"),
        N_("Rows with the same value go to the same part. Empty finds the identifier."),
        editor="field",
        when={"grouping": ("auto",)},
    )
    time_field: str = setting(
        "",
        N_("Split by time"),
        N_("Train on the earliest rows of this field, and test on later ones. Empty is at random."),
        editor="field",
        accepts=lambda field: field.is_temporal or field.is_numeric,
    )
    name: str = setting(
        "Partition", N_("Field name"), N_("The name of the new field."), expert=True, min_length=1
    )

    @property
    def shares(self) -> tuple[int, int, int]:
        return self.train, self.test, self.validation

    @property
    def named_group(self) -> str:
        """Naming the field is enough, unless grouping is off."""
        return "" if self.grouping == "none" else self.group_field


class Partition(Node[PartitionSettings]):
    type_id = "partition"
    title = N_("Partition")
    help = N_("Set rows aside, so that models are tested on rows they never saw.")
    category = "fields"
    settings_type = PartitionSettings
    training_only = True

    def configure(
        self, settings: PartitionSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema, total = inputs[0], sum(settings.shares)
        if not 0 < total <= 100:
            raise StreamError(
                _("The shares add up to {total}%. Change them to make 100%.", total=total)
            )
        refuse_taken([settings.name], schema)
        if settings.stratified and schema.complete and not schema.with_role("target"):
            raise StreamError(
                _("A stratified split needs a target. Choose one in a Type node above.")
            )
        if settings.named_group:
            schema[settings.named_group]
        if settings.time_field:
            _refuse_bad_time(settings, schema[settings.time_field])
        values = tuple(part for part, share in zip(PARTS, settings.shares, strict=True) if share)
        added = Field(settings.name, "string", "set", "partition", values)
        return as_kept(schema, Schema()).with_fields([added])

    def apply(
        self, settings: PartitionSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data = inputs[0]
        groups = _groups(settings, data, context)
        draws = _draws(settings, data, groups, context)
        # One past the last part stands for the rows that the shares leave over.
        part = np.searchsorted(np.cumsum(settings.shares), np.arange(100), side="right")
        part = part.astype(np.uint8)[draws]
        counts = [int(np.count_nonzero(part == n)) for n in range(len(PARTS) + 1)]
        # An empty training part is the error of whatever tries to learn from it.
        for name, share, count in list(zip(PARTS, settings.shares, counts, strict=False))[1:]:
            if share and not count:
                context.warn(
                    N_("The partition {part} is empty: {count:row is|rows are} too few to share."),
                    part=name,
                    count=len(data),
                )
        if settings.time_field and counts[0] and counts[0] < len(data):
            times = data.valid(settings.time_field)
            start = times[part > 0].min()
            context.note(
                N_("Split by time: the test begins at {field} = {time}."),
                field=settings.time_field,
                time=shown(plain(start)),
            )
            if late := int((times[part == 0] > start).sum()):
                text = N_(
                    "A group goes by its earliest row, so {count:training row is|training rows "
                    "are} later than the test's start, and the model knows that period."
                )
                context.warn(text, count=late)
        # A row's id in the table that it came from stays its own through any Append.
        ids = data.origins().ids
        if groups is not None:
            ids = spool.mapped(spool.picked(ids, spool.are_first(groups)).take, groups)
        data = data.with_facts(groups=ids)
        if counts[-1]:
            context.warn(
                N_("The shares add up to {total}%, so {count:row was|rows were} discarded."),
                total=sum(settings.shares),
                count=int(counts[-1]),
            )
            data, part = data.where(part < len(PARTS)), part[part < len(PARTS)]
        names = pd.array(PARTS, dtype="str")
        labels = (pd.DataFrame({settings.name: names.take(p)}) for p in Held(part).pieces())
        return side_by_side(data, gathered(Data(f, data.schema) for f in labels), data.schema)


def _refuse_bad_time(settings: PartitionSettings, field: Field) -> None:
    if field.storage in ("string", "boolean"):
        text = _("“{field}” holds no dates or numbers, so it gives no time.", field=field.name)
        raise StreamError(text)
    if settings.stratified:
        raise StreamError(_("A split by time cannot be stratified too. Choose one of them."))


def _groups(settings: PartitionSettings, data: Data, context: Context) -> np.ndarray | None:
    if settings.grouping == "none":
        return None
    identities: Identities | None
    if settings.named_group:
        identities = identities_of(data, settings.named_group)
    else:  # A test on later rows is meant to meet the same customers again.
        identities = None if settings.time_field else repeating_identifier(data)
    groups = united(data.origins().ids, identities.ids if identities else copies(data))
    if groups is not None:
        sizes = {"count": len(data), "groups": int(groups.max()) + 1}
        if identities:
            text = N_("Kept the rows of each “{field}” together: {count} rows in {groups} groups.")
            context.note(text, field=identities.name, **sizes)
        else:
            text = N_("Kept the copies of each row together: {count} rows in {groups} groups.")
            context.note(text, **sizes)
    return groups


def _draws(
    settings: PartitionSettings, data: Data, groups: np.ndarray | None, context: Context
) -> np.ndarray:
    if settings.time_field:
        times = as_numbers(data.valid(settings.time_field))
        if missing := int(np.isnan(times).sum()):
            text = N_("{count:row has|rows have} no “{field}”, and went with the earliest.")
            context.warn(text, count=missing, field=settings.time_field)
        return Splitter(len(data), groups).draws_in_time(np.nan_to_num(times, nan=-np.inf))
    if not settings.stratified:
        return Splitter(len(data), groups).random_draws(settings.seed)
    target = data.schema.with_role("target")[0]
    splitter = Splitter.for_target(data.valid(target.name), target.measurement == "range", groups)
    return splitter.even_draws(settings.seed)
