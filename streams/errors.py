"""The failures that Ponkan explains to people."""

from collections.abc import Iterable
from difflib import get_close_matches

from ponkan.streams.language import _


class StreamError(Exception):
    """Something the user can put right. The text gives the cause and the way out.

    A node leaves its own name out: the engine adds it.
    """


class Cancelled(Exception):
    """The user pressed Stop."""


def with_suggestion(sentence: str, typed: str, known: Iterable[str]) -> str:
    """Add "Did you mean …?" to a sentence, when a known name is close to what was typed."""
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(typed.casefold(), by_folded, n=1)
    if not close:
        return sentence
    return _("{sentence} Did you mean “{name}”?", sentence=sentence, name=by_folded[close[0]])
