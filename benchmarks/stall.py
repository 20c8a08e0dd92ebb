"""The window's longest stall while a large or wide table is read, trained on, saved and opened.

There is no peer here: each stall is set against the most that is allowed, 100 ms, and Stop
against half a second. It needs no display, but draws on one if there is one.
"""

import json
import os
import sys
from collections.abc import Iterator
from unittest.mock import patch

from measure import PEERS, Comparison, Cost, Options, command

ALLOWED = {"Stop answers": 0.5}


def benchmark(options: Options) -> Iterator[Comparison]:
    for shape in ("large", "wide"):
        yield from stalls_of(shape, options)


def stalls_of(shape: str, options: Options) -> Iterator[Comparison]:
    script, data = PEERS / "ponkan_stalls.py", options.scratch / f"{shape}.csv"
    environment = {"PONKAN_HOME": str(options.scratch / shape)}  # no earlier run to recover
    if sys.platform == "linux" and "DISPLAY" not in os.environ:
        environment["QT_QPA_PLATFORM"] = "offscreen"
    with patch.dict(os.environ, environment):
        command(sys.executable, script, "write", data)
        stalls = json.loads(command(sys.executable, script, "work", data).output)
    for case, (seconds, cpu_seconds) in stalls.items():
        allowed = ALLOWED.get(case, 0.1)
        ours = Cost(seconds, cpu_seconds)
        yield Comparison(f"{shape}, {case}", ours, "allowed", Cost(allowed, allowed), 1)
