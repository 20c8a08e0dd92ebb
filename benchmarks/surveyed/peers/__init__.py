"""Each case done by hand, in a function named do_CASE, which imports only what it needs."""

from collections.abc import Callable
from typing import Any

from surveyed.peers import discovery, files, models, preparing, reports
from surveyed.peers.job import Job


def peer_of(case: str) -> Callable[[Job], Any] | None:
    name = "do_" + case.replace(".", "_")
    for module in (discovery, files, models, preparing, reports):
        if hasattr(module, name):
            return getattr(module, name)
    return None
