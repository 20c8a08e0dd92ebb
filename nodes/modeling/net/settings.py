"""The Neural Net node's settings."""

from __future__ import annotations

from itertools import product
from math import prod
from typing import Annotated, Literal

import pydantic

from ponkan.nodes.modeling.supervised import ScoringSettings
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.language import N_, _
from ponkan.streams.settings import Settings, setting

METHOD_NAMES = {
    "auto": N_("Automatic"),
    "bp": N_("Back-propagation"),
    "perceptron": N_("Perceptron"),
    "dynamic": N_("Dynamic"),
    "multiple": N_("Multiple"),
    "prune": N_("Prune"),
    "exhaustive_prune": N_("Exhaustive prune"),
    "rbfn": N_("Radial basis functions"),
}
ACTIVATION_NAMES = {
    "default": N_("As the method chooses"),
    "sigmoid": N_("Sigmoid (0, 1)"),
    "bipolar": N_("Sigmoid (−1, 1)"),
    "step": N_("Step to 0 or 1"),
    "sign": N_("Step to −1 or 1"),
    "linear": N_("Linear, f = U"),
}
BACK_PROPAGATING = ("bp", "dynamic", "multiple", "prune", "exhaustive_prune")

_MOST_UNITS = 10_000
_MOST_LAYERS = 20
_MOST_LAYOUTS = 200
_SCHEDULED = {"method": BACK_PROPAGATING, "eta_schedule": (True,)}


def parse_layouts(text: str) -> list[tuple[int, ...]]:
    """“2 6 2; 8, 3 4” is the nets (2), (4), (6), (8, 3) and (8, 4)."""
    layouts: list[tuple[int, ...]] = []
    for family in filter(str.strip, text.replace("；", ";").replace("，", ",").split(";")):
        layers = [_sizes(layer) for layer in family.split(",")]
        if len(layouts) + prod(map(len, layers)) > _MOST_LAYOUTS or len(layers) > _MOST_LAYERS:
            raise ValueError(
                _(
                    "Name at most {nets} nets, of at most {layers} layers.",
                    nets=_MOST_LAYOUTS,
                    layers=_MOST_LAYERS,
                )
            )
        layouts += product(*layers)
    return layouts


def _sizes(text: str) -> range:
    numbers = [int(word) if word.isdecimal() else 0 for word in text.split()]
    if 1 <= len(numbers) <= 3 and all(1 <= number <= _MOST_UNITS for number in numbers):
        first, last, step = [*numbers, 1][:3] if len(numbers) > 1 else (*numbers, *numbers, 1)
        if first <= last:
            return range(first, last + 1, step)
    raise ValueError(
        _(
            "“{text}” is no layer. Write a size from 1 to {most}, or “from to step”.",
            text=text.strip(),
            most=_MOST_UNITS,
        )
    )


def usual_values(method: str, activation: str) -> dict[str, str]:
    """What a method takes for each setting that is left empty. A range depends on the data."""
    by_data = _("by the data")
    rate, hidden, momentum, holdout = "0.05", "16–48", "0.9", "20"
    cycles, persistence, function = "100–10000", "10–1000", "sigmoid"
    if method == "auto":
        rate, hidden, holdout = "0.007–0.01", _("a few small nets"), "10–15"
        cycles, persistence = "200", "2–27"
    elif method == "bp":
        rate, hidden = "0.02" if activation == "bipolar" else "0.1", "8–32"
    elif method == "perceptron":
        rate, momentum = by_data if activation == "linear" else "0.1", "0"
        cycles, persistence, function = "500", "100", "step"
    elif method == "rbfn":
        rate = by_data
    return {
        "hidden": _("{choice}: {found}", choice=_("Automatic"), found=hidden),
        "activation": _(ACTIVATION_NAMES[function]),
        "learning_rate": rate,
        "momentum": momentum,
        "holdout": holdout,
        "max_cycles": cycles,
        "persistence": persistence,
    }


class TrainingSettings(Settings):
    """Named as in `neural.hyperparameters.Hyperparameters`."""

    method: Literal[
        "auto", "bp", "perceptron", "dynamic", "multiple", "prune", "exhaustive_prune", "rbfn"
    ] = setting(
        "auto",
        N_("Method"),
        N_("Automatic needs no tuning. Back-propagation and the perceptron are the textbook's."),
        labels=METHOD_NAMES,
    )
    hidden: tuple[Annotated[int, pydantic.Field(ge=1, le=_MOST_UNITS)], ...] = setting(
        (),
        N_("Hidden layers"),
        N_("The units in each layer, such as 8, 4."),
        max_length=_MOST_LAYERS,
        when={"method": ("auto", "bp", "prune")},
    )
    layouts: str = setting(
        "",
        N_("Nets to try"),
        N_(
            "A layer is a size, or “from to step”. Commas part layers and semicolons part nets, "
            "as in “4 20 4; 10, 2 6 2”. Left empty, the method chooses."
        ),
        when={"method": ("multiple",)},
    )
    centres: int = setting(
        20,
        N_("Centres"),
        N_("The number of radial units. K-means places them among the training rows."),
        ge=2,
        le=1000,
        when={"method": ("rbfn",)},
    )
    overlap: float = setting(
        1.0,
        N_("Overlap"),
        N_("Multiplies each radial unit's σ². More overlap gives a smoother model."),
        ge=0.001,
        le=1000,
        when={"method": ("rbfn",)},
    )
    activation: Literal["default", "sigmoid", "bipolar", "step", "sign", "linear"] = setting(
        "default",
        N_("Activation function"),
        N_("Back-propagation needs a sigmoid. The perceptron takes any."),
        labels=ACTIVATION_NAMES,
        when={"method": ("bp", "perceptron")},
    )
    learning_rate: float | None = setting(
        None,
        N_("Learning rate"),
        N_("η, the size of each step."),
        gt=0,
    )
    momentum: float | None = setting(
        None,
        N_("Momentum"),
        N_("α, the share of the last weight change that is added to the next. 0 is none."),
        ge=0,
        lt=1,
        when={"method": (*BACK_PROPAGATING, "perceptron", "rbfn")},
    )
    eta_schedule: bool = setting(
        False,
        N_("Vary the learning rate"),
        N_("η falls from the learning rate to low, jumps to high, falls to low, and so on."),
        when={"method": BACK_PROPAGATING},
        expert=True,
    )
    high_eta: float = setting(
        0.1, N_("High η"), N_("Where η jumps back to."), gt=0, when=_SCHEDULED, expert=True
    )
    low_eta: float = setting(
        0.01, N_("Low η"), N_("How far η falls."), gt=0, when=_SCHEDULED, expert=True
    )
    eta_decay: int = setting(
        30,
        N_("η decay"),
        N_("The number of cycles in which η falls from high to low."),
        ge=1,
        le=10_000_000,
        when=_SCHEDULED,
        expert=True,
    )
    restarts: int = setting(
        0,
        N_("Restarts"),
        N_("Train this many more nets from other random weights, and keep the best of all."),
        ge=0,
        le=100,
        when={"method": ("bp",)},
        expert=True,
    )
    start_weights: tuple[Annotated[float, pydantic.Field(ge=-1000, le=1000)], ...] = setting(
        (),
        N_("Starting weights"),
        N_(
            "With the units numbered from the inputs up: every weight in order (W14, W15, W24, …), "
            "then every bias θ. One number fills them all. Left empty, they are random."
        ),
        when={"method": ("bp", "perceptron")},
        expert=True,
    )
    continue_training: bool = setting(
        False,
        N_("Continue training"),
        N_(
            "When the settings or the data change, go on from this node's last model instead of "
            "from random weights."
        ),
        when={"method": ("bp", "perceptron")},
        expert=True,
    )
    holdout: float | None = setting(
        None,
        N_("Held back (%)"),
        N_("Training rows kept aside to pick the best cycle. 0 is off."),
        ge=0,
        le=90,
    )
    max_cycles: int | None = setting(
        None,
        N_("Most cycles"),
        N_("Stop after this many passes over the rows."),
        ge=1,
        le=10_000_000,
    )
    persistence: int | None = setting(
        None,
        N_("Persistence"),
        N_("Stop after this many cycles without improvement. 0 is off."),
        ge=0,
        expert=True,
    )
    min_error: float = setting(
        0.0,
        N_("Stop below error"),
        N_("Stop once the mean training error of a record is below this. 0 is off."),
        ge=0,
        expert=True,
    )
    min_weight_change: float = setting(
        0.0,
        N_("Stop below weight change"),
        N_("Stop once no weight changes by this much over a cycle. 0 is off."),
        ge=0,
        expert=True,
    )
    max_seconds: float = setting(
        0.0,
        N_("Time limit (seconds)"),
        N_("Stop after this long. 0 is off. With a limit, runs may differ."),
        ge=0,
        expert=True,
    )
    shuffle: bool = setting(
        True,
        N_("Shuffle the rows"),
        N_("Present the rows in a new order in each cycle, rather than as they come."),
        expert=True,
    )
    seed: int = setting(
        1234567,
        N_("Seed"),
        N_("The same seed gives the same starting weights, and so the same model."),
        ge=0,
        expert=True,
    )

    @pydantic.field_validator("layouts")
    @classmethod
    def _readable(cls, text: str) -> str:
        parse_layouts(text)
        return text


class NeuralNetSettings(ScoringSettings, WeightSettings, TrainingSettings):
    pass
