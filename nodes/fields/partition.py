"""The Partition node: marks each row as training, testing or validation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ponkan.nodes.fields.draws import percent_draws, random_bits
from ponkan.nodes.naming import refuse_taken
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting

PARTS = ("1_Training", "2_Testing", "3_Validation")
_STRATA_OF_A_RANGE = 10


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
    name: str = setting(
        "Partition", N_("Field name"), N_("The name of the new field."), expert=True, min_length=1
    )

    @property
    def shares(self) -> tuple[int, int, int]:
        return self.train, self.test, self.validation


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
        values = tuple(part for part, share in zip(PARTS, settings.shares, strict=True) if share)
        predicted_already = [
            field.but(prediction=replace(field.prediction, before_partition=True))
            for field in schema
            if field.prediction
        ]
        added = Field(settings.name, "string", "set", "partition", values)
        return schema.with_fields([*predicted_already, added])

    def apply(
        self, settings: PartitionSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data = inputs[0]
        # Copies go with their original, or the test would hold rows that were learned.
        originals, drawn = data.originals(), data.without_copies()
        if settings.stratified:
            draws = _even_draws(_strata(drawn), settings.seed)
        else:
            draws = percent_draws(settings.seed, len(drawn))
        draws = draws if originals is None else draws[originals]
        # One past the last part stands for the rows that the shares leave over.
        part = np.searchsorted(np.cumsum(settings.shares), np.arange(100), side="right")[draws]
        counts = np.bincount(part, minlength=len(PARTS) + 1)
        # An empty training part is the error of whatever tries to learn from it.
        for name, share, count in list(zip(PARTS, settings.shares, counts, strict=False))[1:]:
            if share and not count:
                context.warn(
                    N_("The partition {part} is empty: {count:row is|rows are} too few to share."),
                    part=name,
                    count=len(data),
                )
        frame = data.frame
        if counts[-1]:
            context.warn(
                N_("The shares add up to {total}%, so {count:row was|rows were} discarded."),
                total=sum(settings.shares),
                count=int(counts[-1]),
            )
            frame, part = data.where(part < len(PARTS)).frame, part[part < len(PARTS)]
        labels = pd.Series(pd.array(PARTS, dtype="str").take(part), name=settings.name)
        return pd.concat([frame, labels], axis=1)


def _strata(data: Data) -> np.ndarray:
    target = data.schema.with_role("target")[0]
    column = data.valid(target.name)
    if target.measurement == "range":
        column = column.rank(method="min", pct=True).mul(_STRATA_OF_A_RANGE).apply(np.ceil)
    return pd.factorize(column, use_na_sentinel=False)[0]


def _even_draws(strata: np.ndarray, seed: int) -> np.ndarray:
    """Draws spread evenly over 0 to 99 in each stratum, so that a class's only row trains."""
    order = np.lexsort((random_bits(seed, len(strata)), strata))
    sizes = np.bincount(strata)
    rank = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    draws = np.empty(len(strata), int)
    draws[order] = rank * 100 // np.repeat(sizes, sizes)
    return draws
