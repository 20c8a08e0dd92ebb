"""What scoring met, added up over chunks and files, and the report that tells of it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ponkan.streams.context import Context, Note
from ponkan.streams.data import Data
from ponkan.streams.engine.graph import Placed
from ponkan.streams.engine.scoring import drift
from ponkan.streams.engine.scoring.drift import Drift
from ponkan.streams.engine.scoring.route import Route, Skip, Stage
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _, headed
from ponkan.streams.lazy import np, pd
from ponkan.streams.long_data import LongData, batches_of
from ponkan.streams.node import is_model
from ponkan.streams.notes import added_up, is_counted
from ponkan.streams.reports.blocks import Block, Cell, Table, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.tally import Oddities, Tally
from ponkan.streams.values import natural_key, shown, typed, without_blanks

# In a handful of rows, a field may happen to be missing in all.
_FEWEST_ROWS_OF_LOST = 10


@dataclass
class Receipt:
    """Counts and notes. Those of several chunks or files add up to those of the whole."""

    rows_in: int = 0
    rows_out: int = 0
    # By node id.
    entered: Counter[str] = field(default_factory=Counter)
    left: Counter[str] = field(default_factory=Counter)
    tallies: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    # By model and input field: the values beyond those that the Type node read.
    outside: Counter[tuple[str, str]] = field(default_factory=Counter)
    drift: Drift = field(default_factory=Drift)
    # By column of the new data that was read: its cells that hold a value.
    values: Counter[str] = field(default_factory=Counter)
    _notes: dict[str, list[Note]] = field(default_factory=dict)

    def add_notes(self, node: str, notes: Iterable[Note]) -> None:
        self._notes[node] = added_up([*self._notes.get(node, ()), *notes])

    def add_counted(self, node: str, notes: Iterable[Note]) -> None:
        """Only the notes that count something in the rows. The others are advice on training."""
        self.add_notes(node, filter(is_counted, notes))

    def add_values(self, frame: pd.DataFrame) -> None:
        self.values.update(frame.count().to_dict())

    def add_ranges(self, node: str, data: Data, features: Sequence[str]) -> None:
        if isinstance(data, LongData):
            for batch in batches_of(data, features):
                self.add_ranges(node, batch, features)
            return
        columns = dict(data.frame.items())
        for known in (data.schema[name] for name in features):
            if known.bounds and known.measurement == "range":
                low, high = (typed(bound, known.storage) for bound in known.bounds)
                values = without_blanks(columns[known.name], known)
                if isinstance(values.dtype, np.dtype):  # Bare arrays compare far more quickly.
                    values = values.to_numpy()
                    if known.is_temporal:
                        low, high = np.array([low, high], values.dtype)
                self.outside[node, known.name] += int((values < low).sum() + (values > high).sum())

    def add(self, other: Receipt) -> None:
        self.rows_in += other.rows_in
        self.rows_out += other.rows_out
        self.entered.update(other.entered)
        self.left.update(other.left)
        self.outside.update(other.outside)
        self.values.update(other.values)
        self.drift.add(other.drift)
        for node, tally in other.tallies.items():
            self.tallies[node].add(tally)
        for node, notes in other._notes.items():
            self.add_notes(node, notes)

    def refuse_emptied(self, route: Route) -> None:
        """Call it before the result is kept. A branch may run dry where another brings rows."""
        # By node that no new row leaves: the node that dropped the last of them.
        culprits: dict[str, Placed] = {}
        fed = {stage.node.id for stage in (route.source, *route.stages) if stage.is_fed}
        for stage in (stage for stage in route.stages if stage.is_fed):
            above = [id for id in stage.inputs if id and id in fed]
            if all(id in culprits for id in above):
                culprits[stage.node.id] = culprits[above[0]]
            elif not self.left[stage.node.id]:
                culprits[stage.node.id] = stage.node
        culprit = culprits.get(route.stages[-1].node.id)
        if self.rows_in and culprit and culprit.id not in route.choosers:
            text = _(
                "It leaves none of {count:row|rows} of the new data, so there is no result. "
                "Check the data, or change what this node keeps.",
                count=self.rows_in,
            )
            raise StreamError(headed(culprit.reference, text))

    def refuse_lost(self, route: Route) -> None:
        """Call it before the result is kept. Raises if a model had none of an input to go by."""
        for stage in () if route.is_lenient else route.models:
            if lost := self._lost(stage):
                text = _(
                    "In all {count:row|rows} of the new data, {fields} is missing or has values "
                    "unseen in training, so nothing was written. Mend the data, or score without "
                    "it: --lenient, or lenient=True in Python.",
                    count=self.entered[stage.node.id],
                    fields=lost,
                )
                odd = self.tallies[stage.node.id].get(lost[0], Oddities())
                if unseen := sorted(map(shown, odd.unseen_values)):
                    text = _(
                        "{text} For example, {field} has “{value}”.",
                        text=text,
                        field=lost[0],
                        value=unseen[0],
                    )
                raise StreamError(headed(stage.node.reference, text))

    def _lost(self, stage: Stage) -> list[str]:
        id, lost = stage.node.id, []
        rows, shifts = self.entered[id], self.drift.inputs(stage)
        empty = {name for name, count in self.values.items() if not count}
        for name in stage.flow.features if rows >= _FEWEST_ROWS_OF_LOST else ():
            odd = self.tallies[id].get(name, Oddities())
            bins = stage.reference["inputs"].get(name) if stage.reference else None
            gaps = bins["shares"][-1] if bins else float(odd.has_gap_unit)
            is_usual = not odd.unseen and gaps**rows >= drift.FALSE_ALARMS
            if odd.missing + odd.unseen >= rows and not is_usual:
                lost.append(name)
            elif name in shifts and shifts[name]["drifted"]:  # A Filler may have hidden the loss.
                lost += sorted(empty & stage.input_schemas[0][name].made_from)
        return list(dict.fromkeys(lost))

    def notes(self, route: Route) -> list[tuple[str, Note]]:
        notes = [(node, note) for node, told in self._notes.items() for note in told]
        for node, tally in self.tallies.items():
            tally.report(context := Context())
            notes += [(node, note) for note in context.notes]
        notes += [(s.node.id, note) for s in route.models for note in self.drift.notes(s)]
        places = {stage.node.id: place for place, stage in enumerate(route.stages, 1)}
        return sorted(notes, key=lambda pair: places.get(pair[0], 0))

    def facts(self, route: Route, output: str | None) -> dict[str, Any]:
        fields: dict[str, dict[str, Any]] = {}
        for stage in (stage for stage in route.stages if is_model(stage.node.kind)):
            id = stage.node.id
            # A target's entry counts clamped predictions, which are no fault of the data.
            targets = {answer.target for answer in drift.answers(stage)}
            shifts = self.drift.inputs(stage)
            for name in dict.fromkeys([*self.tallies[id], *shifts]):
                if name not in targets:
                    odd = self.tallies[id].get(name, Oddities())
                    fields[name] = {
                        "missing": odd.missing,
                        "unseen": odd.unseen,
                        "out_of_range": self.outside.get((id, name), odd.clamped),
                        "clamped": odd.clamped,
                        "unseen_values": sorted(odd.unseen_values, key=natural_key),
                        **shifts.get(name, drift.UNMEASURED),
                    }
        changes = {id: self.entered[id] - self.left[id] for id in self.left}
        return {
            "path": output,
            "rows_in": self.rows_in,
            "rows_out": self.rows_out,
            "dropped": {id: rows for id, rows in changes.items() if rows > 0},
            "added": {id: -rows for id, rows in changes.items() if rows < 0},
            "skipped": {
                skip.node.id: "target" if skip.fields else "training" for skip in route.skipped
            },
            "fields": fields,
            "scores": {n: s for stage in route.models for n, s in self.drift.scores(stage).items()},
            "outcomes": self._outcomes(route),
        }

    def _outcomes(self, route: Route) -> dict[str, Any]:
        """Not from a column that is empty throughout, whatever a Filler has made of it."""
        return {
            name: figures
            for stage in route.models
            for name, figures in self.drift.compared(stage).items()
            for columns in [route.outcomes[stage.node.id, figures["target"]].columns]
            if all(self.values[version.name] for version in columns)
        }

    def report(self, route: Route, output: str | None) -> Report:
        facts = self.facts(route, output)
        text = _(
            "Read {rows_in:row|rows} and scored {rows_out}.",
            rows_in=self.rows_in,
            rows_out=self.rows_out,
        )
        blocks: list[Block] = [Text(text, "verdict")]
        if output:
            blocks.append(Text(_("Written to “{path}”.", path=output), "aside"))
        blocks += [drift.verdict(facts), *drift.outcome_tables(route, facts["outcomes"])]
        steps: list[list[Cell]] = [
            [stage.node.reference, self.entered[id], facts["dropped"].get(id, 0), self.left[id]]
            for stage in route.stages
            if (id := stage.node.id) in self.left
        ]
        blocks.append(
            Table([_("Node"), _("Rows in"), _("Dropped"), _("Rows out")], steps, _("Rows"))
        )
        blocks += [*_oddities(facts["fields"]), *drift.psi_table(facts)]
        if route.skipped:
            skips = [[skip.node.reference, _reason(skip)] for skip in route.skipped]
            blocks.append(Table([_("Node"), _("Why")], skips, _("Skipped")))
        return Report(_("Scoring receipt"), blocks, facts)


def _oddities(fields: Mapping[str, Mapping[str, Any]]) -> list[Block]:
    kinds = {
        "missing": _("Missing"),
        "unseen": _("Unseen"),
        "out_of_range": _("Out of range"),
        "clamped": _("Clamped"),
    }
    rows = [
        [name, *counts, _(", ").join(map(shown, found["unseen_values"]))]
        for name, found in fields.items()
        if any(counts := [found[kind] for kind in kinds])
    ]
    if not rows:
        return [Text(_("No input was missing, unseen in training or out of range."))]
    columns = [_("Field"), *kinds.values(), _("Unseen, such as")]
    blocks: list[Block] = [Table(columns, rows, _("Inputs unlike the training data"))]
    if any(found["out_of_range"] != found["clamped"] for found in fields.values()):
        text = _(
            "Out of range is beyond the values that the Type node read. Clamped is beyond the "
            "model's own range, which may be wider or narrower, and so moved to its edge."
        )
        blocks.append(Text(text, "aside"))
    return blocks


def _reason(skip: Skip) -> str:
    if not skip.fields:
        return _("It serves training alone.")
    if skip.partly:
        return _("Only its work on {fields}, which new data need not have.", fields=skip.fields)
    return _("It uses {fields}, which new data need not have.", fields=skip.fields)
