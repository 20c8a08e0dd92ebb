"""What the modeling nodes without a target share: they learn from the inputs, and add fields.

The fitted state has the keys `inputs` (the codings) and `rows`, and the two of `Learned`; and
`sample` if the table was too long for the node's `needs`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import ClassVar, NamedTuple

from ponkan.nodes.algorithms.coding.coders import Scaling
from ponkan.nodes.algorithms.coding.describing import coding_section
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.modeling.cluster_profiles import profiles
from ponkan.nodes.modeling.needs import Needs
from ponkan.nodes.modeling.own_fields import OwnFields
from ponkan.nodes.modeling.sampling import remark, sample_of
from ponkan.nodes.modeling.training_set import coded_names, learn_inputs, require_inputs, settled
from ponkan.nodes.modeling.weighing import counted
from ponkan.streams.context import Context
from ponkan.streams.cores import each_block
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import Node, S, State
from ponkan.streams.reports.blocks import Block
from ponkan.streams.reports.report import Report
from ponkan.streams.rows import with_added
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.tally import Tally

# From a block of coded inputs to an array with a row for each record.
Scorer = Callable[["np.ndarray"], "np.ndarray"]

_ROWS_AT_ONCE = 2048


class ClusterSeedSettings(Settings):
    seed: int = setting(
        1234567,
        N_("Seed"),
        N_("The same seed gives the same clusters."),
        ge=0,
        lt=2**32,
        expert=True,
    )


class Learned(NamedTuple):
    # What the added fields depend on. It holds no arrays, since the window reads it.
    outline: State
    model: State


class UnsupervisedNode(Node[S]):
    category = "modeling"
    wrappers = (OwnFields,)
    needs: ClassVar[Needs] = Needs(unit_bytes=12, class_bytes=0)

    def scaling(self, settings: S) -> Scaling:
        return "unit"

    def encoder(self, settings: S, data: Data, context: Context) -> Encoder:
        return learn_inputs(data, self.scaling(settings), context)

    def train(self, settings: S, units: np.ndarray, inputs: Encoder, context: Context) -> Learned:
        """`units` holds the coded training rows.

        Leave each row's cluster in `context.memo["labels"]`, and the state gets their `profiles`.
        """
        raise NotImplementedError

    def added_fields(self, settings: S, outline: State | None) -> list[Field] | None:
        """Named like "$KX-name". None if they cannot be known before training."""
        raise NotImplementedError

    def scorer(self, learned: Learned) -> Scorer:
        raise NotImplementedError

    def columns(self, settings: S, outline: State, scores: np.ndarray) -> list[pd.Series]:
        """The added fields' columns, from the scorer's answers for all rows."""
        raise NotImplementedError

    def summary(self, state: State) -> list[Block]:
        """What the model's report says before the codings."""
        return []

    def row_by_row(self, settings: S) -> bool:
        return True

    def dataflow(self, settings: S, inputs: Sequence[Schema], state: State | None) -> Dataflow:
        features = coded_names(state, "inputs")
        return Dataflow([Operation(features)], features=features)

    def configure(self, settings: S, inputs: Sequence[Schema], state: State | None) -> Schema:
        schema = inputs[0]
        if state is not None:
            require_inputs(coded_names(state, "inputs"), schema)
        fields = self.added_fields(settings, None if state is None else state["outline"])
        if fields is None:
            return schema.but(complete=False)
        return with_model_fields(schema, fields)

    def fit(self, settings: S, inputs: Sequence[Data], context: Context) -> State:
        most, seed = self.needs.rows(settings, inputs[0]), getattr(settings, "seed", 0)
        sample = sample_of(inputs[0], most, seed, context)
        data = settled(counted(settings, sample.data, context), context)
        encoder = self.encoder(settings, data, context)
        learned = self.train(settings, encoder.matrix(data, context), encoder, context)
        state = {"inputs": encoder.to_state(), "rows": len(data), **learned._asdict()}
        state |= sample.noted(context)
        if (labels := context.memo.pop("labels", None)) is not None:
            state["profiles"] = profiles(data, encoder, labels, labels.max() + 1, context)
        return state

    def apply(
        self, settings: S, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data, tally, encoder = inputs[0], Tally(), Encoder.from_state(state["inputs"])
        score = self.scorer(Learned(state["outline"], state["model"]))
        kind = score(np.zeros((0, encoder.size)))
        scores = np.empty((len(data), *kind.shape[1:]), kind.dtype, order="F")

        def put(rows: slice, units: np.ndarray) -> None:
            scores[rows] = score(units)

        for rows, _none in encoder.each(put, data, tally):
            context.progress(rows.stop / len(data), _("Scoring"))
        tally.report(context)
        columns = self.columns(settings, state["outline"], scores)
        return with_added(data, self.configure(settings, [data.schema], state), columns)

    def describe(self, settings: S, state: State) -> Report:
        coding = coding_section(_("Inputs"), Encoder.from_state(state["inputs"]))
        blocks = [*self.summary(state), *remark(state), coding]
        return Report(_(self.title), blocks, {"inputs": state["inputs"]})


def training_scores(score: Scorer, units: np.ndarray, context: Context) -> np.ndarray:
    """The scores of the coded training rows, worked out a block at a time on every core."""
    spans = (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(units), _ROWS_AT_ONCE))
    blocks, found = ((rows, units[rows]) for rows in spans), []
    for rows, scores in each_block(lambda _rows, block: score(block), blocks, len(units)):
        context.progress(min(1, rows.stop / len(units)), _("Counting"))
        found.append(scores)
    return np.concatenate(found)


def with_model_fields(schema: Schema, fields: Sequence[Field]) -> Schema:
    """Adds $KX-…, or else $KX1-…, $KX2-…: the first number that leaves every name free."""
    choices = (
        [f.but(name=f.name.replace("-", f"{number or ''}-", 1), role="none") for f in fields]
        for number in count()
    )
    return schema.with_fields(
        next(added for added in choices if not any(f.name in schema for f in added))
    )
