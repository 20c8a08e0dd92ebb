"""Rewrite the list of functions that ends docs/clem.md: python scripts/clem_manual.py"""

from pathlib import Path

from ponkan.nodes.clem.catalog import GROUPS

MANUAL = Path(__file__).resolve().parent.parent / "docs" / "clem.md"
MARK = "<!-- scripts/clem_manual.py writes the rest from nodes/clem/catalog.py. -->"


def refreshed(manual: str) -> str:
    lines = [manual.partition(MARK)[0] + MARK]
    for title, functions in GROUPS.items():
        lines += ["", f"### {title}", "", "| Written | Gives |", "|---|---|"]
        for function in functions:
            usage, help = function.usage.replace("|", "\\|"), function.help.replace("*", "\\*")
            lines.append(f"| `{usage}` | {help} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    MANUAL.write_text(refreshed(MANUAL.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
