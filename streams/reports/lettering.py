"""Fits names into the room that a drawing has for them."""

from itertools import accumulate
from unicodedata import east_asian_width


def width_of(text: str) -> int:
    """In Latin letters. A Chinese character is twice as wide."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)


def shortened(text: str, room: int) -> str:
    """Cut in the middle, since long names often differ at the end."""
    text = " ".join(text.split())
    if (width := width_of(text)) <= room:
        return text
    kept = max(len(text) * (room - 1) // width, 3)
    return text[: kept - kept // 3] + "…" + text[-(kept // 3) :]


def start_of(text: str, room: int) -> str:
    fitting = sum(width <= room for width in accumulate(map(width_of, text)))
    return text if fitting == len(text) else text[: fitting - 1] + "…"
