"""A model trained in Ponkan. It needs only numpy and pandas.

`predict(frame)` returns the fields that the model adds, with the frame's index. The model's own
numbers are at the end of this file.
"""

import unicodedata
import warnings
from typing import Any

import numpy as np
import pandas as pd

ACTIVATIONS = {
    "linear": lambda u: u,
    "sigmoid": lambda u: np.exp(-np.logaddexp(0, -u)),
    "bipolar": lambda u: np.tanh(u / 2),
    "relu": lambda u: np.maximum(u, 0),
    "step": lambda u: np.where(u > 0, 1.0, 0.0),
    "sign": lambda u: np.where(u > 0, 1.0, -1.0),
    "radial": lambda u: np.exp(-u),
}
ROWS_AT_ONCE = 8192
EPOCH, DAY = pd.Timestamp("1970-01-01"), pd.Timedelta(days=1)


def predict(frame: pd.DataFrame) -> pd.DataFrame:
    """A missing, blank or unseen value gets its field's `fill`. Write dates as 2024-12-31."""
    named = {tidy(str(name)): name for name in frame.columns} | {n: n for n in frame.columns}
    if absent := [field["name"] for field in INPUTS if field["name"] not in named]:
        raise KeyError(f"The model needs the fields {absent}.")
    readings = [read(field, frame[named[field["name"]]]) for field in INPUTS]
    pieces = []
    for start in range(0, max(len(frame), 1), ROWS_AT_ONCE):
        pairs = zip(INPUTS, readings, strict=True)
        x = np.hstack([units(field, one[start : start + ROWS_AT_ONCE]) for field, one in pairs])
        for layer in HIDDEN_LAYERS:
            x = ACTIVATIONS[layer["activation"]](net_inputs(layer, x))
        added = {name: column for one in TARGETS for name, column in answer(one, x).items()}
        pieces.append(pd.DataFrame(added))
    return pd.concat(pieces).set_axis(frame.index)


def tidy(text: str) -> str:
    """Text without spaces around it, in one Unicode form."""
    return unicodedata.normalize("NFC", text.strip())


def read(field: dict, column: pd.Series) -> np.ndarray:
    """A range's numbers, or else each value's place among the field's values, −1 for none."""
    if "values" not in field:
        return numbers(field, column)
    places, found = pd.factorize(column)
    if "read_as_null" in field and (places < 0).any() and field["read_as_null"] not in found:
        warnings.warn(
            f"{field['name']!r} has nulls, which may have been its value "
            f"{field['read_as_null']!r}. Read the file with keep_default_na=False.",
            stacklevel=2,
        )
    known = {key(value, field["storage"]): at for at, value in enumerate(field["values"])}
    # pandas may have read the text "01" as a number, or "true" as a boolean.
    alike = {key(value, "real"): at for at, value in enumerate(field["values"])}

    def place(value: Any) -> int:
        if not isinstance(value, str):
            return known.get(key(value, field["storage"]), alike.get(key(value, "real"), -1))
        exact, tidied = key(value, field["storage"]), key(tidy(value), field["storage"])
        return known.get(exact, known.get(tidied, -1))

    return np.array([*map(place, found.tolist()), -1])[places]


def key(value: Any, storage: str) -> Any:
    """The same for 1, 1.0 and "1"."""
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    try:
        if storage in ("date", "timestamp", "time"):
            return pd.Timedelta(text) if storage == "time" else pd.Timestamp(text)
        if storage == "string":
            return text
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        return int(text) if text.isdigit() else float(value)
    except (TypeError, ValueError):
        return text


def numbers(field: dict, column: pd.Series) -> np.ndarray:
    """Dates and times count days. A word such as ? is missing, but 1,5 or $3 is refused."""
    if column.dtype.kind not in "biufMm":
        text = column.astype("string").str.strip()
        if field["storage"] in ("date", "timestamp"):
            column = pd.to_datetime(text, format="ISO8601", errors="coerce")
        elif field["storage"] == "time":
            column = pd.to_timedelta(text, errors="coerce")
        else:
            truths = {"true": "1", "false": "0"}
            column = pd.to_numeric(text.str.lower().replace(truths), errors="coerce")
        unread = text[column.isna() & text.str.contains(r"\d", na=False)]
        if len(unread):
            raise ValueError(f"{field['name']!r} holds {unread.iloc[0]!r}. Convert it first.")
    if column.dtype.kind in "Mm":
        column = (column - EPOCH if column.dtype.kind == "M" else column) / DAY
    elif field["storage"] in ("date", "timestamp", "time") and column.notna().any():
        raise ValueError(f"{field['name']!r} holds numbers. Convert it to a {field['storage']}.")
    return column.to_numpy(dtype=float, na_value=np.nan)


def units(field: dict, reading: np.ndarray) -> np.ndarray:
    """One field's coded columns."""
    missing = reading < 0 if "values" in field else ~np.isfinite(reading)
    for low, high in field.get("blanks", ()):
        missing |= (low <= reading) & (reading <= high)
    if "edges" in field:
        reading = np.searchsorted(field["edges"], reading, side="right")
    if "codes" in field:
        own = np.array(field["codes"], dtype=float)[reading]
    elif "values" in field:  # one indicator for each
        own = reading[:, None] == np.arange(len(field["values"]))
    else:
        own = held(field, (reading - field["offset"]) / field["scale"])[:, None]
    own = np.where(missing[:, None], field["fill"], own)
    return np.column_stack([own, field["gap"] * missing]) if "gap" in field else own


def held(field: dict, scaled: np.ndarray) -> np.ndarray:
    """Scaled numbers, kept within the field's limits."""
    return scaled.clip(*field["limits"]) if "limits" in field else scaled


def net_inputs(layer: dict, x: np.ndarray) -> np.ndarray:
    """U = bias + weights · x. A radial unit's weights are its centre, and its bias its width."""
    groups = []
    for group in layer["groups"]:
        rows = np.array(group["units"], dtype=float)
        biases, weights = rows[:, 0], rows[:, 1:]
        own = x[:, group["first_input"] :][:, : weights.shape[1]]
        if layer["activation"] == "radial":
            squares = [((own - centre) ** 2).sum(axis=1) for centre in weights]
            groups.append(np.column_stack(squares) / (2 * biases**2))
        else:
            groups.append(own @ weights.T + biases)
    return np.hstack(groups)


def walk(nodes: list, x: np.ndarray) -> np.ndarray:
    """A tree's `values` for each row. A node's `ways` name the child for each threshold or value.

    Without one a row takes the way `gap`: −1 stops here, and −2 divides a missing value among all.
    """
    found = np.zeros((len(x), len(nodes[0]["values"])))
    waiting = [(nodes[0], np.arange(len(x)), np.ones(len(x)))]
    while waiting:
        node, rows, parts = waiting.pop()
        ways = np.full(len(rows), -1)
        if "children" in node and len(rows):
            column, edges = x[rows, node["input"]], node.get("up_to") or node["equal_to"]
            ways = np.array([*node["ways"], -1])[np.searchsorted(edges, column)]
            if "equal_to" in node:
                ways[~np.isin(column, edges)] = -1
            ways = np.where(ways < 0, max(node["gap"], -1), ways)
            ways[np.isnan(column)] = node["gap"]
            children = [nodes[at] for at in node["children"]]
            total = sum(child["weight"] for child in children) or 1
            for way, child in enumerate(children):
                going, share = (ways == way) | (ways == -2), child["weight"] / total
                waiting.append(
                    (child, rows[going], np.where(ways < 0, parts * share, parts)[going])
                )
        found[rows[ways == -1]] += np.outer(parts[ways == -1], node["values"])
    return found


def voted(trees: list, x: np.ndarray) -> np.ndarray:
    """The mean answer of the trees, or of the rules that hold."""
    total: np.ndarray = sum((tree["vote"] * walk(tree["nodes"], x) for tree in trees), np.zeros(1))
    if total.shape[1] == 1:
        return total / sum(tree["vote"] for tree in trees)
    return total / total.sum(axis=1, keepdims=True)


def answer(target: dict, x: np.ndarray) -> dict:
    """One target's added columns, by name."""
    is_tree = "trees" in target
    u = voted(target["trees"], x) if is_tree else net_inputs(target["layer"], x)
    if "values" not in target:
        scaled = (u if is_tree else ACTIVATIONS[target["layer"]["activation"]](u))[:, 0]
        number = held(target, scaled) * target["scale"] + target["offset"]
        return {target["predicted"]: stored(number, target["storage"])}
    odds = u
    if not is_tree:
        scores = u @ np.array(target["codes"]).T if "codes" in target else u
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
    chosen = odds.argmax(axis=1)
    if "costs" in target:  # actual by predicted; a cut-off is written as costs too
        chosen = (odds @ np.array(target["costs"])).round(12).argmin(axis=1)
    confidence = odds[np.arange(len(x)), chosen]
    if target["measure"] != "probability":
        strengths = ACTIVATIONS["sigmoid"](u) if target["measure"] == "unit lead" else odds
        ranked, leads = np.sort(strengths), confidence == odds.max(axis=1)
        confidence = strengths[np.arange(len(x)), chosen] - np.where(leads, *ranked.T[-2:])
    values = target["values"]
    if target["storage"] in ("date", "timestamp", "time"):
        values = [key(value, target["storage"]) for value in values]
    added = {
        target["predicted"]: pd.Series(values).array.take(chosen),
        target["confidence"]: confidence,
    }
    for name, at in target.get("probabilities", {}).items():
        added[name] = np.zeros(len(x)) if at is None else odds[:, at]
    if "points" in target:
        base = target["base_points"]
        added[target["points"]] = (base + x.sum(axis=1)).astype(type(base))
    return added


def stored(number: np.ndarray, storage: str) -> Any:
    """Numbers in the target's own type."""
    if storage in ("real", "boolean"):
        return number if storage == "real" else number > 0.5
    if storage == "integer":
        return np.rint(number).astype(np.int64)
    seconds = np.rint(number) * 86400 if storage == "date" else np.rint(number * 86400)
    span = pd.to_timedelta(seconds.astype(np.int64), unit="s")
    return span if storage == "time" else EPOCH + span


# Each field becomes units: a range (x − offset) / scale, and a flag or set its value's code.
# A range with `edges` takes its bin's code, where an edge is the lowest number of the next bin.
# One with a `gap` has a further unit, which is that for a missing value and otherwise 0.
INPUTS: list[dict] = []

# How each target is read from the last hidden layer, or from the units where there is none.
TARGETS: list[dict] = []

# A unit is its bias and then its weights, which begin at its group's first input.
HIDDEN_LAYERS: list[dict] = []
