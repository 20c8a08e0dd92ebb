"""Test rows at the data's own mix of classes, where a Balance node has dropped some of them.

Half rare and half common, a test says that a model beats guessing when on real rows it does not.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ponkan.nodes.judging.contest import Contest
from ponkan.nodes.records.balance import BalanceSettings
from ponkan.nodes.records.rows import lottery
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, Message
from ponkan.streams.lazy import np, pd
from ponkan.streams.values import plain, shown

_NEARLY_EVEN = 0.95

_THINNED = N_(
    "A Balance node dropped test rows, and so changed their mix of classes. The verdict leaves "
    "out {count:more row|more rows}, to bring back the data's own mix. To test on all, put "
    "Balance below the Partition, and balance training rows only."
)


def at_true_mix(contest: Contest, context: Context) -> tuple[Contest, tuple[str, Message] | None]:
    """The contest with every class's test rows thinned as far as the most thinned one's were."""
    if not (contest.labels and contest.unseen):
        return contest, None
    kept = np.ones(len(contest.labels))
    for before, after in _balancings(contest.target, context):
        had, has = _tested(before, contest.target), _tested(after, contest.target)
        kept *= [has.get(c, 0) / had.get(c, 1) for c in map(shown, contest.labels)]
    # A class that was dropped whole, or is named otherwise here, is left as it is.
    shares = kept[kept > 0].min(initial=1) / np.where(kept > 0, kept, np.nan)
    random, spare = np.random.default_rng(0), np.zeros(len(contest.actual), bool)
    for group in (group for group in contest.groups if group.purpose != "training"):
        for at in np.flatnonzero(shares < _NEARLY_EVEN):
            rows = group.rows & (contest.actual == at)
            count = int(np.count_nonzero(rows))
            spare[rows] = ~lottery(random, count, min(count, max(1, round(count * shares[at]))))
    if not spare.any():
        return contest, None
    fair = replace(contest.without_learned(spare), learned=contest.learned)
    return fair, ("mix", Message(_THINNED, {"count": int(np.count_nonzero(spare))}))


def _balancings(target: str, context: Context) -> Iterator[tuple[Data, Data]]:
    """What enters and leaves each Balance by this target that all the rows have passed through."""
    above, name = context.upstream, context.node
    while above and len(inputs := above.graph.inputs(name)) == 1:
        node = above.graph[name]
        if isinstance(node.settings, BalanceSettings):
            before = above.output(inputs[0])
            if target in (node.kind.reads(node.settings, before.schema) or ()):
                yield before, above.output(name)
        name = inputs[0]


def _tested(data: Data, target: str) -> dict[str, int]:
    """By class, the rows that are or may become test rows. Copies count once."""
    rows = ~data.training_rows() if data.schema.partition else np.ones(len(data), bool)
    if (originals := data.originals()) is not None:
        rows &= ~pd.Index(originals).duplicated()
    counts = data.valid(target)[rows].value_counts()
    return {shown(plain(value)): int(count) for value, count in counts.items()}
