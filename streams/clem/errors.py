"""A mistake in an expression, with its place."""

from ponkan.streams.errors import StreamError
from ponkan.streams.language import _

Span = tuple[int, int]

_AROUND = 24


def write_instead(typed: str, instead: str) -> str:
    """The problem with a word or sign from another language."""
    return _("CLEM has no “{typed}”. Write “{instead}”.", typed=typed, instead=instead)


class ClemError(StreamError):
    def __init__(self, problem: str, span: Span) -> None:
        super().__init__(problem)
        self.problem = problem
        self.span = span

    def located(self, text: str) -> str:
        """The problem and its place, for where nothing can be underlined."""
        start = self.span[0]
        before = ("…" if start > _AROUND else "") + text[max(start - _AROUND, 0) : start]
        after = text[start : start + _AROUND] + ("…" if len(text) > start + _AROUND else "")
        place = " ".join(f"{before}▸{after}".split()).encode(errors="replace").decode()
        return _(
            "{problem} At character {at}: {place}", problem=self.problem, at=start + 1, place=place
        )
