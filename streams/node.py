"""The contract that every kind of node keeps."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, NewData, Operation, Replay
from ponkan.streams.language import N_, Message
from ponkan.streams.lazy import pd
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, describe_settings

if TYPE_CHECKING:
    from ponkan.streams.engine.graph import Graph
    from ponkan.streams.engine.plan import Step
    from ponkan.streams.reports.report import Report

Category = Literal["sources", "records", "fields", "graphs", "modeling", "outputs", "exports"]
CATEGORY_NAMES: dict[Category, str] = {
    "sources": N_("Sources"),
    "records": N_("Record Ops"),
    "fields": N_("Field Ops"),
    "graphs": N_("Graphs"),
    "modeling": N_("Modeling"),
    "outputs": N_("Output"),
    "exports": N_("Export"),
}

# What a node learned: dicts with text keys, lists, text, numbers, None and numeric numpy arrays.
# Tuples come back as lists.
State = dict[str, Any]

Clock = Literal["", "day", "moment"]

S = TypeVar("S", bound=Settings)


class Caution(NamedTuple):
    """A reason to doubt a result."""

    message: Message
    # The id of a node that learned from test rows, so that the window can offer to move it.
    early_learner: str = ""


class Node(Generic[S]):
    """A kind of node. It holds no state: the engine hands it settings, fitted state and data.

    `configure`, `fit` and `apply` do the work. All else declares something that the engine acts
    on, and has a safe default. Raise `StreamError` for what the user can put right.
    """

    type_id: ClassVar[str]
    title: ClassVar[str]  # marked with N_, as is `help`
    help: ClassVar[str]  # one line, for the palette
    category: ClassVar[Category]
    settings_type: ClassVar[type[Settings]] = Settings

    min_inputs: ClassVar[int] = 1
    max_inputs: ClassVar[int | None] = 1
    # A terminal node gives a report, and no link leaves it.
    terminal: ClassVar[bool] = False
    # Writes something outside the stream, so a cached result will not do.
    always_run: ClassVar[bool] = False
    # It runs the file that its settings open, with consent. Its fingerprint is in its key.
    runs_code: ClassVar[bool] = False
    # Its purpose is to pick, copy, reorder or sum up rows.
    changes_rows: ClassVar[bool] = False
    # Serves training alone: scoring skips it, and does without the fields that it adds.
    training_only: ClassVar[bool] = False
    # False where `fit` reads a file and not its inputs, so that nothing above can outdate it.
    fits_rows: ClassVar[bool] = True
    # The version of the state that `fit` gives. Raise it with a new step in `migrate`.
    state_version: ClassVar[int] = 1
    # Classes whose methods come before its own and any subclass's, and reach those by `super()`.
    wrappers: ClassVar[tuple[type[Node[Any]], ...]] = ()

    def caption(self, settings: S) -> str:
        """A name for the canvas that says more than the title, such as the file's; or empty."""
        return ""

    def roles(self, settings: S, schema: Schema) -> Schema:
        """The incoming fields with the roles that it gives them for its own use."""
        return schema

    def configure(self, settings: S, inputs: Sequence[Schema], state: State | None) -> Schema:
        """The output's schema, from no data and with no heavy import, since the window calls it.

        `state` is None until fitted; say `complete=False` if fields depend on it. Refuse here
        whatever can be seen to be wrong without rows. A terminal node's answer is not used.
        """
        return inputs[0]

    def fit(self, settings: S, inputs: Sequence[Data], context: Context) -> State:
        """Learn. Below a Partition the inputs hold training rows alone. Notes are saved too."""
        raise NotImplementedError

    def apply(
        self, settings: S, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame | Data | Report:
        """A frame with the columns that `configure` gives, or a terminal node's report.

        A node that drops, copies or reorders rows returns `Data`, from `where` or `at`, so that
        each row keeps its facts. A bare frame of another length is taken for new rows.

        It learns nothing and changes no input. Under a pinned model, and when scoring, the state
        comes from other rows and perhaps from earlier settings.
        """
        raise NotImplementedError

    def describe(self, settings: S, state: State) -> Report | None:
        """What was learned, for people: a model's browser."""
        return None

    def chosen(self, settings: S, state: State) -> Mapping[str, Sequence[Any]]:
        """By setting that may be left empty, the values that were really used in learning."""
        return {}

    def learns(self, settings: S) -> bool:
        """Whether `fit` is to be called."""
        return type(self).fit is not Node.fit

    def learns_from_values(self, settings: S) -> bool:
        """Whether what it learns from some rows changes the values in others, as a mean that
        fills gaps does. Above a Partition that lets test rows teach, and reports say so."""
        return False

    def migrate(self, state: State, version: int) -> State:
        """State that was saved at this `state_version` or an earlier one, as `fit` gives it today.

        It must not change what it is given. The keys stay as they were, so nothing learns again.
        """
        return state

    def fingerprint(self, settings: S, context: Context) -> str:
        """For a node that reads from outside the stream: a digest of what it would read now."""
        return date.today().isoformat() if self.clock(settings) else ""

    def clock(self, settings: S) -> Clock:
        """How finely it reads the clock. A new day counts as new data. Below a node that reads the
        moment, each run applies afresh, but learns nothing anew within the day."""
        return ""

    def row_by_row(self, settings: S) -> bool:
        """Whether it gives the same rows if its first input comes in chunks, and any others whole.

        Where the inputs' rows are stacked, the chunks may be any one input's.
        """
        return False

    def reads(self, settings: S, schema: Schema) -> set[str]:
        """The incoming fields whose values it uses. In batches, the others may arrive as nulls.

        By default they are the fields with the role Input, and those that its settings name.
        """
        names = {field.name for field in schema.with_role("input")}
        for info in describe_settings(type(settings)):
            value = getattr(settings, info.name)
            names.update({"field": [value], "fields": value}.get(info.hint.editor, ()))
        return set() if self.training_only else names

    def writes(self, settings: S, schema: Schema) -> set[str]:
        """The fields that it adds or whose values it changes. Added ones are found if left out."""
        return set()

    def dataflow(self, settings: S, inputs: Sequence[Schema], state: State | None) -> Dataflow:
        """How its output comes from its inputs, where `reads` and `writes` do not say enough."""
        reads = {name for schema in inputs for name in self.reads(settings, schema) or ()}
        return Dataflow([Operation(reads, self.writes(settings, inputs[0]) or ())])

    def without(self, settings: S, operations: Collection[str]) -> S | None:
        """Settings that leave out these of its dataflow's operations; None if nothing remains."""
        return None

    def for_scoring(self, settings: S, new: NewData) -> Replay:
        """How it treats new data. By default it does all that needs no unavailable field."""
        if self.training_only:
            return Replay(None)
        rest = self.without(settings, new.blocked) if new.blocked else settings
        return Replay(rest, new.unavailable)

    def cautions(self, id: str, graph: Graph, steps: Mapping[str, Step]) -> list[Caution]:
        """What the rest of the stream means for its result. They are told anew at each run."""
        return []


def is_model(node: Node[Any]) -> bool:
    """Whether a node's fitted state is a model, which is slow to make and can be pinned."""
    return node.category == "modeling"
