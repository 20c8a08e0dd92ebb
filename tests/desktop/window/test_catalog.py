from pathlib import Path

from babel.messages.pofile import read_po

from ponkan.streams.language import _, set_language

ROOT = Path(__file__).resolve().parents[3]


def test_the_quick_catalog_reader_agrees_with_babel():
    expected = {}
    for package in ("streams", "nodes", "desktop"):
        for path in (ROOT / package).rglob("zh_CN.po"):
            with path.open("rb") as file:
                for message in filter(lambda message: message.id, read_po(file)):
                    expected.setdefault(message.id, set()).add(message.string)
    set_language("zh_CN")
    assert expected
    assert [text for text, chinese in expected.items() if _(text) not in chinese] == []
