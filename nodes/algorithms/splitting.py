"""The one splitter, behind Partition, folds and held-back rows. It never parts a group.

Every way of splitting gives each group a place, and each row its group's. Partition's random
numbers are those of `java.util.Random`, so that it draws as Modeler does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ponkan.streams import spool
from ponkan.streams.lazy import np, pd
from ponkan.streams.rows import first_rows

_STRATA_OF_A_RANGE = 10
_MULTIPLIER = 0x5DEECE66D
_INCREMENT = 11
_MASK = 2**48 - 1
# Java draws again at or above this, so that each remainder of 100 is equally likely.
_FAIR_LIMIT = 2**31 // 100 * 100


@dataclass(frozen=True)
class Splitter:
    rows: int
    # For each row, its group, numbered anyhow. None where every row is alone.
    groups: np.ndarray | None = None
    # For each row, a number from 0. A group is of its first row's stratum.
    strata: np.ndarray | None = None
    # Whether the strata are classes, each of which a model must get to see.
    has_classes: bool = False

    @classmethod
    def for_target(cls, target: pd.Series, is_range: bool, groups: np.ndarray | None) -> Splitter:
        """Stratified by the target's classes, or by the tenths of a range."""
        if is_range:
            target = np.ceil(target.rank(method="min", pct=True) * _STRATA_OF_A_RANGE)
        strata = pd.factorize(target, use_na_sentinel=False)[0]
        return cls(len(target), groups, strata, not is_range)

    def random_draws(self, seed: int) -> np.ndarray:
        """Modeler's draw, from 0 to 99, for each group in turn."""
        if self.groups is None:
            return percent_draws(seed, self.rows)
        group = spool.numbered(self.groups)
        return spool.mapped(percent_draws(seed, group.max(initial=-1) + 1).take, group)

    def even_draws(self, seed: int) -> np.ndarray:
        """Spread evenly over 0 to 99 in each stratum, so that a class's only row draws 0."""
        places, strata, group = self._places(partial(random_bits, seed))
        sizes = np.bincount(strata)
        return ((places - (np.cumsum(sizes) - sizes)[strata]) * 100 // sizes[strata])[group]

    def draws_in_time(self, times: np.ndarray) -> np.ndarray:
        """The percentage of rows that came earlier. A group goes by its earliest row."""
        if self.groups is not None:
            times = pd.Series(times).groupby(self.groups).transform("min").to_numpy()
        return np.sort(times).searchsorted(times) * 100 // max(self.rows, 1)

    def held_back(
        self, share: float, count: int, random: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Masks, each of this share of every stratum, and as distinct from one another as can be.

        Every class keeps a group to learn from.
        """
        places, _strata, group = self._places(lambda size: random.random(size) * 2**31)
        classes = self.strata if self.has_classes else None
        classes = np.zeros(self.rows, np.intp) if classes is None else classes
        sizes = np.bincount(classes)
        for number in range(count):
            # The small shift keeps round shares off the boundary, where rounding would decide.
            held = ((places + 0.5) * share + number / count + 1e-6) % 1 < share
            lost = (np.bincount(classes, held[group], len(sizes)) == sizes) & (sizes > 0)
            if lost.any():
                rows = np.flatnonzero(lost[classes])
                held[group[rows[np.unique(classes[rows], return_index=True)[1]]]] = False
            yield held[group]

    def folds(self, count: int, seed: int) -> Iterator[np.ndarray]:
        """Masks that hold each group back once. With few groups, some are empty."""
        return self.held_back(1 / count, count, np.random.default_rng(seed))

    def _numbered(self) -> tuple[np.ndarray, np.ndarray]:
        """Each group's first row, and each row's group, counted from 0 as they appear."""
        if self.groups is None:
            return np.arange(self.rows), np.arange(self.rows)
        group = pd.factorize(self.groups)[0]
        return first_rows(group), group

    def _places(
        self, lots: Callable[[int], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Groups lined up by stratum, and within each by lots below 2³¹: their places, their
        strata, and each row's group."""
        firsts, group = self._numbered()
        strata = np.zeros(len(firsts), np.int64) if self.strata is None else self.strata[firsts]
        keys = strata.astype(np.int64) << 31 | lots(len(firsts)).astype(np.int64)
        places = np.empty(len(firsts), np.int64)
        places[np.argsort(keys, kind="stable")] = np.arange(len(firsts))
        return places, strata, group


def random_bits(seed: int, count: int) -> np.ndarray:
    """The generator's first outputs, of 31 bits each."""
    return _outputs(_states(seed, count))


def _outputs(states: np.ndarray) -> np.ndarray:
    return (states >> np.uint64(17)).astype(np.int32)


def _states(seed: int, count: int) -> np.ndarray:
    states = np.empty(count, np.uint64)
    states[:1] = ((seed ^ _MULTIPLIER) * _MULTIPLIER + _INCREMENT) & _MASK
    # k steps are themselves one multiply and add, so each pass doubles the states known.
    # Overflow is harmless: only the low 48 bits count.
    known, multiplier, increment = 1, _MULTIPLIER, _INCREMENT
    while known < count:
        block = states[known : 2 * known]
        block[:] = states[: len(block)] * np.uint64(multiplier) + np.uint64(increment)
        increment = (increment * multiplier + increment) & _MASK
        known, multiplier = 2 * known, multiplier * multiplier & _MASK
    return states & np.uint64(_MASK)


def percent_draws(seed: int, count: int) -> np.ndarray:
    """A whole number from 0 to 99 for each row."""
    draws, done = np.empty(count, np.int8), 0
    while done < count:
        states = _states(seed, min(count - done, spool.PIECE_ROWS))
        bits = _outputs(states)
        fair = bits[bits < _FAIR_LIMIT]
        draws[done : done + len(fair)] = fair % 100
        # The seed that goes on from the last state.
        done, seed = done + len(fair), int(states[-1]) ^ _MULTIPLIER
    return draws
