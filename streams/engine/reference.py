"""What a model's rows were like when it learned, for new data to be set beside: bins of each
input and of the score, and the test's figures. It holds no row, and is part of no key."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from ponkan.streams.data import BATCH_CELLS, Data
from ponkan.streams.engine.registry import declared
from ponkan.streams.errors import StreamError
from ponkan.streams.facts import NO_ROW
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import Field, Schema, Value
from ponkan.streams.summaries import tile_ends
from ponkan.streams.values import as_numbers, plain, shown, typed

_TILES, _MOST_VALUES = 10, 20
_MOST_ROWS = 200_000
# For the AUC, scores are counted by their logit, which parts those of a rare event too.
_LEVELS, _WIDEST_LOGIT = 2**14, 16


class Bins(TypedDict, total=False):
    """A number has `edges`, each the top of a bin. Any other field has its commonest `values`."""

    edges: list[float]
    values: list[Value]
    rare: list[Value]  # its other values, if it has any, which share a bin
    # One for each of those, then that of all other values, and last that of the gaps.
    shares: list[float]
    rows: int  # how many rows of equal weight they are worth
    mean: float | None


class Reference(TypedDict):
    shaping: str  # a digest of the settings that shaped the answers
    inputs: dict[str, Bins]
    # By `Answer.key`.
    scores: dict[str, Bins]
    tests: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Answer:
    """The fields that a model adds for one target, or its first field if it has no target."""

    field: Field
    confidence: Field | None = None

    @property
    def target(self) -> str:
        return self.field.prediction.target if self.field.prediction else ""

    @property
    def scale(self) -> str:
        """For two classes, what the confidence is; otherwise empty."""
        about = self.confidence and self.confidence.prediction
        return about.scale if about and len(self.field.values) == 2 else ""

    @property
    def key(self) -> str:
        """Scores with the same key can be compared."""
        return f"{self.target}:{self.scale}"

    def scores(self, data: Data) -> pd.Series:
        """Of two classes, how likely the true one is. Otherwise the answer itself."""
        answers = data.column(self.field.name)
        if not (self.scale and self.confidence):
            return answers
        sure = as_numbers(data.column(self.confidence.name))
        is_true = self.classes(answers) == 1
        return pd.Series(self.field.decision.probability(sure, is_true), copy=False)

    def classes(self, column: pd.Series) -> np.ndarray:
        """Each value's place among the model's classes, or -1. They match as text."""
        places = {shown(value): place for place, value in enumerate(self.field.values)}
        codes, values = pd.factorize(column)
        return np.array([*(places.get(shown(plain(v)), -1) for v in values), -1])[codes]


def answers_of(before: Schema, after: Schema) -> list[Answer]:
    added = [field for field in after if field.name not in before]
    kinds = [(field, field.prediction) for field in added if field.prediction]
    sure = {about.predicted: field for field, about in kinds if about.kind == "confidence"}
    answers = [Answer(f, sure.get(f.name)) for f, about in kinds if about.kind == "predicted"]
    return answers or [Answer(field) for field in added[:1]]


class Performance:
    """Sums of how answers compare with outcomes. Those of batches add up to those of the whole."""

    def __init__(self) -> None:
        self.rows = 0
        self._sums: dict[str, Any] = {}

    @classmethod
    def of(
        cls, answer: Answer, data: Data, actual: pd.Series, weights: np.ndarray | None = None
    ) -> Performance:
        made, known, given = cls(), actual.notna().to_numpy(), data.column(answer.field.name)
        if not answer.field.is_categorical:
            known = known & given.notna().to_numpy()
        each = np.ones(np.count_nonzero(known)) if weights is None else weights[known]
        made.rows, made._sums = len(each), {"weight": each.sum()}
        if not answer.field.is_categorical:
            truth, said = as_numbers(actual)[known], as_numbers(given)[known]
            made._sums |= {"actual": each @ truth, "predicted": each @ said}
            made._sums |= {"square": each @ (truth - said) ** 2, "size": each @ abs(truth - said)}
            return made
        truth, said = answer.classes(actual)[known], answer.classes(given)[known]
        made._sums |= {"right": each @ ((truth == said) & (said >= 0)), "met": each @ (truth >= 0)}
        if answer.scale:
            scores = np.nan_to_num(answer.scores(data).to_numpy()[known], nan=0.5).clip(0, 1)
            with np.errstate(divide="ignore"):
                logits = np.log(scores / (1 - scores)).clip(-_WIDEST_LOGIT, _WIDEST_LOGIT)
            levels = ((logits / _WIDEST_LOGIT + 1) / 2 * (_LEVELS - 1)).astype(np.intp)
            for place, name in enumerate(("false", "true")):
                made._sums[name] = np.bincount(levels, each * (truth == place), _LEVELS)
            made._sums["actual"] = made._sums["true"].sum()
            if answer.scale == "probability":
                made._sums["predicted"] = each @ scores
        return made

    def add(self, other: Performance) -> None:
        self.rows += other.rows
        self._sums |= {name: self._sums.get(name, 0) + s for name, s in other._sums.items()}

    def figures(self) -> dict[str, Any]:
        """Empty if no row has an outcome that the model knows."""
        sums = self._sums
        if not (sums.get("weight") and sums.get("met", True)):
            return {}
        names = {"accuracy": "right", "rmse": "square", "mae": "size"}
        names |= {"mean_actual": "actual", "mean_predicted": "predicted"}
        figures = {name: float(sums[n] / sums["weight"]) for name, n in names.items() if n in sums}
        if "rmse" in figures:
            figures["rmse"] **= 0.5
        if "true" in sums and (pairs := sums["true"].sum() * sums["false"].sum()):
            figures["auc"] = float(
                sums["true"] @ (sums["false"].cumsum() - sums["false"] / 2) / pairs
            )
        return {"rows": self.rows, **{name: steady(each) for name, each in figures.items()}}


def reference_of(data: Data, before: Schema, features: Sequence[str], shaping: str) -> Reference:
    """From the rows that leave a model. What a Balance did to them is undone."""
    reference = Reference(shaping=shaping, inputs={}, scores={}, tests={})
    is_training = data.training_rows()
    if not (is_training.any() and all(name in data.schema for name in features)):
        return reference
    training, weights = _drawn(data, is_training)
    for name in features:
        own, groups = training.valid(name), training.facts.groups
        reference["inputs"][name] = _bins(own, data.schema[name], weights, groups)
    for answer in answers_of(before, data.schema):
        # A model is surer of the rows that it learned, so those that it did not are the measure.
        rows, about = _test_rows(data, answer), answer.field.prediction
        if rows is None and about and about.remembers_rows:
            continue
        scored, each = (training, weights) if rows is None else _drawn(data, rows)
        field = Field("", "real") if answer.scale else answer.field
        reference["scores"][answer.key] = _bins(answer.scores(scored), field, each)
        if rows is not None:
            test = Performance.of(answer, scored, scored.valid(answer.target), each)
            reference["tests"][answer.key] = test.figures()
    return reference


def _test_rows(data: Data, answer: Answer) -> np.ndarray | None:
    if not (data.schema.partition and answer.target in data.schema):
        return None
    try:
        return declared("TEST_ROWS")[0](data, answer.field)
    except StreamError:  # It cannot be judged, which is for an Analysis to say.
        return None


def _drawn(data: Data, rows: np.ndarray) -> tuple[Data, np.ndarray | None]:
    most = min(_MOST_ROWS, max(1000, 2 * BATCH_CELLS // len(data.schema.fields)))
    drawn = data.only(rows).sample(most)
    if data.facts.factors is None:
        return drawn, None
    drawn = drawn.without_copies()
    return drawn, None if drawn.facts.factors is None else 1 / np.asarray(drawn.facts.factors)


def _bins(
    column: pd.Series, field: Field, weights: np.ndarray | None, groups: np.ndarray | None = None
) -> Bins:
    each = np.ones(len(column)) if weights is None else weights
    if field.is_categorical or field.storage in ("string", "unknown"):
        codes, values = pd.factorize(column)
        totals = np.bincount(codes + 1, each, len(values) + 1)[1:]
        commonest, rare = np.split(np.argsort(-totals, stable=True), [_MOST_VALUES])
        bins = Bins(values=[plain(values[place]) for place in commonest], mean=None)
        others = [0.0]
        if len(rare):
            bins["rare"] = [plain(value) for value in values.take(rare)]
            # New values are to be expected about as often as those met only once (Good, 1953).
            is_lone = _occasions(codes, groups)[rare] == 1
            others = [totals[rare] @ ~is_lone, totals[rare] @ is_lone]
        counts = np.array([*totals[commonest], *others, each @ (codes < 0)])
    else:
        numbers = as_numbers(column)
        known = np.isfinite(numbers)
        bins = Bins(edges=[], mean=None)
        if known.any():
            own = numbers[known]
            bins["edges"] = _edges(own, None if weights is None else weights[known])
            bins["mean"] = (
                None if field.is_temporal else float(each[known] / each[known].sum() @ own)
            )
        places = np.where(known, np.searchsorted(bins["edges"], numbers), len(bins["edges"]) + 1)
        counts = np.bincount(places, each, len(bins["edges"]) + 2)
    bins["shares"] = (counts / counts.sum()).round(7).tolist()
    bins["rows"] = round(each.sum() ** 2 / (each @ each))
    return bins


def _occasions(codes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """In how many rows each value occurs, where a group's rows count as one."""
    if groups is not None:
        codes = codes[(groups == NO_ROW) | ~pd.DataFrame({0: codes, 1: groups}).duplicated()]
    return np.bincount(codes + 1)[1:]


def _edges(numbers: np.ndarray, weights: np.ndarray | None) -> list[float]:
    """Halfway from each decile to the next value, so that no row's own value is kept."""
    in_order = None if weights is None else weights[numbers.argsort()]
    deciles, following = tile_ends(np.sort(numbers), _TILES, in_order)
    return np.unique(deciles / 2 + following / 2).tolist()


def steady(figure: float) -> float:
    """Rounded, so that a sum is the same however its rows were cut into batches."""
    return float(f"{figure:.8g}")


def counts_in(bins: Bins, column: pd.Series, field: Field) -> np.ndarray:
    """How many of the column's values fall in each bin; and last, the sum of its numbers."""
    if "values" in bins:
        met = column.value_counts(sort=False)
        known = pd.Index([typed(value, field.storage) for value in bins["values"]], object)
        listed = met[met.index.isin(known)]
        by_value = dict(zip(listed.index, listed.to_numpy(), strict=True))
        counts, present = [by_value.get(value, 0) for value in known], met.sum()
        if "rare" in bins:
            rare = pd.Index([typed(value, field.storage) for value in bins["rare"]], object)
            counts.append(met[met.index.isin(rare)].sum())
        return np.array([*counts, present - sum(counts), len(column) - present, 0], float)
    numbers = as_numbers(column)
    if not (is_known := np.isfinite(numbers)).all():
        numbers = numbers[is_known]
    # Comparing with each edge is several times as fast as searching among them.
    below: list[Any] = [
        0,
        *(np.count_nonzero(numbers <= edge) for edge in bins["edges"]),
        len(numbers),
    ]
    return np.array([*np.diff(below), len(column) - len(numbers), numbers.sum()], float)
