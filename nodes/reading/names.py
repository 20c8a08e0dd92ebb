"""Column names: as typed, but never empty and never repeated."""

from __future__ import annotations

from collections.abc import Sequence

from ponkan.streams.context import Context
from ponkan.streams.language import N_


def unique_names(typed: Sequence[str], context: Context) -> list[str]:
    """An empty name becomes `field3`, after its position; a second `x` becomes `x_2`."""
    taken = set(typed)
    uses: dict[str, int] = {}
    names = []
    for position, name in enumerate(typed, start=1):
        stem = name or f"field{position}"
        if name in uses or (not name and stem in taken):
            count = uses.get(stem, 1) + 1
            while f"{stem}_{count}" in taken:
                count += 1
            uses[stem], name = count, f"{stem}_{count}"
        else:
            uses[stem], name = 1, stem
        taken.add(name)
        names.append(name)
    if any(typed) and (made := [new for new, old in zip(names, typed, strict=True) if new != old]):
        context.note(N_("Columns with no name, or a repeated one, are called {names}."), names=made)
    return names
