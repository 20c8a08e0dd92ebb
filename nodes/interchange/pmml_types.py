"""PMML's names for storages, and its units of time."""

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.streams.schema import Storage

PMML_TYPES: dict[Storage, str] = {
    "string": "string",
    "integer": "integer",
    "real": "double",
    "boolean": "boolean",
    "date": "dateDaysSince[1970]",
    "timestamp": "dateTimeSecondsSince[1970]",
    "time": "timeSeconds",
}
# Those types count days or seconds, where a coder always counts days.
TICKS_IN_A_DAY: dict[Storage, int] = {"date": 1, "timestamp": 86400, "time": 86400}
# Where an export says what it had to put another way. Evaluators pass over it.
OURS = "Extension[@extender='Ponkan']"


def in_ticks(coder: Coder, number: float) -> float:
    """A coder's number in PMML's unit, which for a time or timestamp is seconds and not days."""
    return float(number) * TICKS_IN_A_DAY.get(coder.storage, 1)


def unscaled(coder: Coder, unit: float) -> float:
    """A scaled number in PMML's unit."""
    return in_ticks(coder, unit * coder.scale + coder.offset)


def threshold(coder: Coder, edge: float) -> float:
    """An edge in PMML's unit. Seconds are rounded, since days hold no second exactly."""
    ticks = in_ticks(coder, edge)
    return round(ticks, 5) if coder.storage in ("time", "timestamp") else ticks
