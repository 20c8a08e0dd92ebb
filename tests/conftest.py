import os
from types import SimpleNamespace

import pytest

from ponkan.streams.language import set_language

os.environ["PONKAN_LANGUAGE"] = "en"


@pytest.fixture(autouse=True)
def english():
    """Whatever language a test switches to ends with it."""
    yield
    set_language(None)


@pytest.fixture
def ponkan(tmp_path, monkeypatch, capsys):
    """Calls the command line in an empty folder, and gives its `code`, `out` and `err`."""
    from ponkan.streams.cli import main

    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["ponkan", *map(str, arguments)])
        code = 0
        try:
            main()
        except SystemExit as exit:
            code = exit.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    monkeypatch.chdir(tmp_path)
    return call
