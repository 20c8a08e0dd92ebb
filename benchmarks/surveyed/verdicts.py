"""A survey's times as figures to print, each with the most that it may be."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from measure import CUT_OFF, Cost, Figure

# Without a peer: anything quicker is not listed.
WORTH_LISTING = 0.3
# Beside a peer, Ponkan may take half as long again, or this much more, which nobody notices.
UNNOTICED = 0.1
# Times the input's own growth, which leaves room for sorting and the processor's cache.
MOST_GROWTH = 2
TENFOLD_OF = {"larger": "large", "wider": "wide"}


def peer_limit(ours: Cost) -> float:
    """A peer that has taken three times as long has lost, and need not finish."""
    return max(3 * ours.seconds, 3)


@dataclass(frozen=True)
class Timing:
    shape: str
    name: str
    ours: Cost
    theirs: Cost | None = None


class Verdicts:
    def __init__(self) -> None:
        self._timings: dict[tuple[str, str], Timing] = {}

    def on(self, timing: Timing) -> Iterator[Figure]:
        self._timings[timing.shape, timing.name] = timing
        ours, theirs, case = timing.ours, timing.theirs, f"{timing.shape}, {timing.name}"
        remarks = [f"{ours.cpu_seconds:.2f} s CPU", ours.remark]
        most = 0 if ours.remark == CUT_OFF else float("inf")
        if theirs:
            ratio = f"{'over ' if theirs.remark else ''}{theirs.seconds / ours.seconds:.2f}x"
            remarks += [f"peer {theirs.seconds:.3f} s, {theirs.cpu_seconds:.2f} s CPU: {ratio}"]
            most = round(max(1.5 * theirs.seconds, theirs.seconds + UNNOTICED), 3)
        if theirs or ours.remark or ours.seconds >= WORTH_LISTING:
            yield Figure(case, ours.seconds, most, "; ".join(filter(None, remarks)))

        usual = self._timings.get((TENFOLD_OF.get(timing.shape, ""), timing.name))
        if usual and not (usual.ours.remark or ours.remark) and ours.seconds >= 1:
            growth = ours.seconds / usual.ours.seconds / 10
            if growth > MOST_GROWTH:
                yield Figure(f"{case}, growth over the input's", growth, MOST_GROWTH)

    def summary(self, shape: str) -> Iterator[Figure]:
        timings = [each for each in self._timings.values() if each.shape == shape]
        if ratios := [each.ours.seconds / each.theirs.seconds for each in timings if each.theirs]:
            remark = f"{len(ratios)} of {len(timings)} pieces of work have a peer"
            case = f"{shape}, Ponkan's time over the peers', geometric mean"
            yield Figure(case, geometric_mean(ratios), remark=remark)
