"""Which kinds of node a search finds."""

from collections.abc import Iterable
from typing import Any

from ponkan.streams.language import _
from ponkan.streams.node import CATEGORY_NAMES, Node


def matches(kinds: Iterable[Node[Any]], query: str) -> list[Node[Any]]:
    """Best first. English names are found in any language, since textbooks use them."""
    words = query.casefold().split()
    whole = " ".join(words)

    def rank(kind: Node[Any]) -> int | None:
        names = [name.casefold() for name in (_(kind.title), kind.title, kind.type_id)]
        category = CATEGORY_NAMES[kind.category]
        about = " ".join([*names, _(kind.help), kind.help, _(category), category]).casefold()
        tests = (
            whole in names,
            any(name.startswith(whole) for name in names),
            any(whole in name for name in names),
            all(word in about for word in words),
        )
        return tests.index(True) if any(tests) else None

    ranks = {kind: found for kind in kinds if (found := rank(kind)) is not None}
    return sorted(ranks, key=ranks.__getitem__)
