"""Keeps each folder's zh_CN.po in step with the code beside it.

    python scripts/messages.py [FOLDER...]              list what has no Chinese, as JSON
    python scripts/messages.py FOLDER --add FILE.json   merge {"English": "中文"} and tidy up

A text that another folder has translated already takes that translation.
"""

import argparse
import json
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = [ROOT / name for name in ("streams", "nodes", "desktop")]
NAME = "zh_CN.po"


def code_folders(roots: list[Path]) -> list[Path]:
    return sorted({path.parent for root in roots for path in root.resolve().rglob("*.py")})


def texts_in(folder: Path) -> set[str]:
    keywords = {"_": None, "N_": None}
    found = (extract_from_file("python", path, keywords) for path in folder.glob("*.py"))
    return {str(entry[1]) for entries in found for entry in entries}


def translations_in(folder: Path) -> dict[str, str]:
    if not (folder / NAME).exists():
        return {}
    with (folder / NAME).open("rb") as file:
        return {str(m.id): str(m.string) for m in read_po(file) if m.id and m.string}


def write(folder: Path, translations: dict[str, str]) -> None:
    catalog = Catalog(locale="zh_CN")
    for text in sorted(translations):
        catalog.add(text, translations[text]).flags.clear()
    if not translations:
        (folder / NAME).unlink(missing_ok=True)
        return
    with (folder / NAME).open("wb") as file:
        file.write(b'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"\n\n')
        write_po(file, catalog, width=0, omit_header=True, no_location=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=PACKAGES)
    parser.add_argument("--add", type=Path)
    arguments = parser.parse_args()

    folders = code_folders(arguments.folders)
    known = json.loads(arguments.add.read_text(encoding="utf-8")) if arguments.add else {}
    # One English text has one translation, and a folder that is not being changed keeps its own.
    elsewhere = {}
    for folder in code_folders(PACKAGES):
        if folder in folders:
            known = translations_in(folder) | known
        else:
            elsewhere |= translations_in(folder)
    known |= elsewhere

    missing = set()
    for folder in folders:
        texts = texts_in(folder)
        missing |= {text for text in texts if not known.get(text)}
        wanted = {text: known[text] for text in texts if known.get(text)}
        if wanted != translations_in(folder):
            write(folder, wanted)
    print(json.dumps(dict.fromkeys(sorted(missing), ""), ensure_ascii=False, indent=0))


if __name__ == "__main__":
    main()
