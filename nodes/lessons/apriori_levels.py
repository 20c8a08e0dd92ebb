"""Apriori level by level: the candidates that the node counts, and those that it keeps."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

from ponkan.nodes.lessons.notation import figure
from ponkan.nodes.lessons.replay import MOST_LISTED, Replay, first_few, listing
from ponkan.nodes.lessons.scene import Slide, Working
from ponkan.nodes.modeling.association import Association, AssociationSettings
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, _
from ponkan.streams.reports.blocks import Cell, Table

Itemset = tuple[int, ...]


class AprioriLevels(Replay):
    type_id = "association"
    phases = (N_("Join itemsets"), N_("Check subsets"), N_("Count baskets"))
    round_name = N_("Itemset size")

    def __init__(self, settings: AssociationSettings, data: Data, context: Context) -> None:
        super().__init__(settings, data, context)
        holders, found = self.workings
        # By size: the first candidates with their counts, and how many there are in all.
        self.candidates: dict[int, list[tuple[Itemset, int]]] = defaultdict(list)
        self.tried: Counter[int] = Counter()
        self.found = replace(found, _tried=0, witness=self._note).count(holders)
        items = [*found.items, *sorted(set(holders) - set(found.items))]
        self.labels = [item.label for item in items]
        for at, item in enumerate(items):
            self._note((at,), len(holders[item]))
        self.rounds = max(self.tried, default=0)
        self.summary = _(
            "A support of {support}% of {count:basket|baskets} means at least {fewest}.",
            support=found.support,
            count=found.baskets,
            fewest=found.fewest,
        )

    def slide(self, round: int, phase: int) -> Slide:
        size = round + 1
        candidates = sorted(self.candidates[size], key=lambda each: self._named(each[0]))
        rows: list[list[Cell]] = []
        for itemset, count in candidates:
            rare, is_kept = self._rare_subset(itemset), itemset in self.found.counts
            row: list[Cell] = [self._named(itemset), "", "", ""]
            if phase and rare:
                row[1], row[3] = self._named(rare), "✗"
            elif phase == 2:
                row[2:] = count, "✓" if is_kept else "✗"
            rows.append(row)
        columns = [_("Itemset"), _("Rare subset"), _("Baskets"), _("Frequent")]
        tables = [listing(_("Candidates") + f" C{size}", columns, rows, self.tried[size])]
        if shown := size if phase == 2 else size - 1:
            tables.append(self._frequent(shown))
        working = (self._joining, self._checking, self._counting)[phase](size, candidates)
        return Slide(_("Itemsets of {count:item|items}", count=size), working, tables)

    def result(self) -> Slide:
        rules = Association().describe(self.settings, self.state).data["rules"]
        rows: list[list[Cell]] = []
        lines = []
        for rule in rules[:MOST_LISTED]:
            name = f"{' + '.join(rule['conditions'])} → {rule['outcome']}"
            rows.append([name, rule["support"], rule["confidence"], rule["lift"]])
            met = round(rule["coverage"] * self.found.baskets)
            lines.append(f"{name}:  {rule['baskets']} / {met} = {figure(rule['confidence'])}")
        idea = _(
            "The search ends when no itemsets can be joined, or they are as long as a rule may "
            "be. Each item of a frequent itemset is then tried as the outcome, and a rule needs "
            "a confidence of {confidence}%.",
            confidence=self.settings.min_confidence,
        )
        rule = _("Confidence = baskets with all the items / baskets with the conditions")
        columns = [_("Rules"), _("Support"), _("Confidence"), _("Lift")]
        working = Working(_("Result"), idea, rule, first_few(lines))
        return Slide(_("Result"), working, [listing(_("Rules"), columns, rows, len(rules))])

    def _joining(self, size: int, candidates: list[tuple[Itemset, int]]) -> Working:
        idea, lines = _("At first, every item is a candidate."), []
        if size > 1:
            idea = _(
                "Two frequent itemsets that differ only in their last item make a candidate. "
                "Items stand in a fixed order, the rarest first."
            )
            for own, _count in candidates:
                one, other = self._named(own[:-1]), self._named((*own[:-2], own[-1]))
                lines.append(f"{one} ∪ {other} = {self._named(own)}")
        total = f"{_('Candidates')} = {self.tried[size]}"
        return Working(_("Join itemsets"), idea, "", [total, *first_few(lines)])

    def _checking(self, size: int, candidates: list[tuple[Itemset, int]]) -> Working:
        idea = _(
            "No itemset is in more baskets than any of its subsets, so a candidate with a rare "
            "subset is pruned. The node counts it all the same, and finds it rare."
        )
        lines = [
            _("{itemset} holds {subset}, which is rare.", itemset=self._named(own), subset=name)
            for own, _count in candidates
            if (rare := self._rare_subset(own)) and (name := self._named(rare))
        ]
        lines = first_few(lines) or [_("No candidate listed here has a rare subset.")]
        return Working(_("Check subsets"), idea, "", lines)

    def _counting(self, size: int, candidates: list[tuple[Itemset, int]]) -> Working:
        total = self.found.baskets
        lines = [
            f"{self._named(own)}:  {count} / {total} = {figure(count / total)}"
            + ("  ✓" if own in self.found.counts else "  ✗")
            for own, count in candidates
            if not self._rare_subset(own)
        ]
        rule = _("Support = baskets with all the items / all baskets")
        return Working(_("Count baskets"), self.summary, rule, first_few(lines))

    def _frequent(self, size: int) -> Table:
        kept = [own for own in self.found.counts if len(own) == size]
        rows: list[list[Cell]] = [
            [self._named(own), self.found.counts[own]]
            for own in sorted(kept[:MOST_LISTED], key=self._named)
        ]
        return listing(_("Frequent") + f" L{size}", [_("Itemset"), _("Baskets")], rows, len(kept))

    def _note(self, itemset: Itemset, count: int) -> None:
        self.tried[len(itemset)] += 1
        if self.tried[len(itemset)] <= MOST_LISTED:
            self.candidates[len(itemset)].append((itemset, count))

    def _rare_subset(self, itemset: Itemset) -> Itemset:
        subsets = combinations(itemset, len(itemset) - 1)
        return next((own for own in subsets if own not in self.found.counts), ())

    def _named(self, itemset: Iterable[int]) -> str:
        return "{" + ", ".join(self.labels[at] for at in itemset) + "}"
