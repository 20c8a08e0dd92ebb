"""From the command to an empty canvas on the screen, against Orange 3.40.

Orange needs an environment of its own, named by ORANGE_PYTHON:

    python3 -m venv ../orange && ../orange/bin/pip install "Orange3==3.40.*" PyQt6 PyQt6-WebEngine
    ORANGE_PYTHON=../orange/bin/python xvfb-run -a python benchmarks/run.py start_up

Orange is spared its splash, its welcome screen and its calls home.
Ponkan draws its welcome page first.
"""

import os
import sys
from collections.abc import Iterator
from unittest.mock import patch

from measure import PEERS, Comparison, Options, Unavailable, command, side_by_side


def benchmark(options: Options) -> Iterator[Comparison]:
    if not (orange := os.environ.get("ORANGE_PYTHON")):
        raise Unavailable("set ORANGE_PYTHON, as benchmarks/start_up.py describes")
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        raise Unavailable("there is no display; use xvfb-run")
    folders = ("PONKAN_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
    private = {name: str(options.scratch / name) for name in folders}
    for language, case in (("en", "in English"), ("zh_CN", "in Chinese")):
        with patch.dict(os.environ, private, PONKAN_LANGUAGE=language):
            ours, theirs = side_by_side(
                lambda: command(sys.executable, PEERS / "ponkan_window.py"),
                lambda: command(orange, PEERS / "orange_window.py"),
                options.repeats,
            )
        yield Comparison(case, ours, "Orange", theirs, goal=3)
