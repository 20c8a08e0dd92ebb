"""Rewrites docs/nodes.md, and the list that ends docs/clem.md: python scripts/reference.py"""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ponkan.nodes.reference import Topic, clem_topics, node_topics
from ponkan.streams.language import set_language

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARK = "<!-- scripts/reference.py writes the rest from the code. -->"


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def prose(text: str) -> str:
    return re.sub(r"([*$<\\])", r"\\\1", text)


def anchor(topic: Topic) -> str:
    return re.sub(r"[^\w-]", "", f"{topic.title} {topic.id}".lower().replace(" ", "-"))


def nodes() -> Iterator[str]:
    groups = {name: list(topics) for name, topics in groupby(node_topics(), lambda t: t.group)}
    yield from ("", "| Palette | Nodes |", "|---|---|")
    for name, topics in groups.items():
        yield row(name, ", ".join(f"[{topic.title}](#{anchor(topic)})" for topic in topics))
    for name, topics in groups.items():
        yield from ("", f"## {name}")
        for topic in topics:
            yield from ("", f"### {topic.title} (`{topic.id}`)", "", prose(topic.help))
            if topic.terms:
                yield from ("", "| Setting | Meaning | Values |", "|---|---|---|")
            for term in topic.terms:
                meaning = f"**{prose(term.title)}**: {prose(term.help)}"
                yield row(f"`{term.written}`", meaning, "; ".join(term.facts))


def functions() -> Iterator[str]:
    for topic in clem_topics():
        yield from ("", f"### {topic.title}", "", "| Written | Gives |", "|---|---|")
        yield from (row(f"`{term.written}`", prose(term.help)) for term in topic.terms)


def pages() -> dict[Path, str]:
    """What each page should say."""
    set_language("en")
    made = {DOCS / "nodes.md": nodes(), DOCS / "clem.md": functions()}
    return {
        page: "\n".join([page.read_text(encoding="utf-8").partition(MARK)[0] + MARK, *lines, ""])
        for page, lines in made.items()
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8", newline="\n")
