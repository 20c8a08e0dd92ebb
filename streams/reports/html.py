"""Draws reports as self-contained HTML, for a file or a notebook."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, assert_never, get_args

import jinja2

from ponkan.streams.language import current_language
from ponkan.streams.reports.blocks import (
    ROWS_ON_PAGES,
    Block,
    Chart,
    Picture,
    Report,
    cell_text,
)
from ponkan.streams.reports.heat import HeatMap
from ponkan.streams.reports.thumbnails import Thumbnail

if TYPE_CHECKING:
    pass


def as_page(title: str, reports: Sequence[Report]) -> str:
    language = current_language().replace("_", "-")
    return _template("page").render(title=title, reports=reports, language=language)


def as_fragment(reports: Sequence[Report]) -> str:
    return _template("reports").render(reports=reports)


def _kind(part: object) -> str:
    """A subclass of a block is drawn as that block."""
    return next((kind for kind in get_args(Block) if isinstance(part, kind)), type(part)).__name__


def _chart_address(chart: Chart) -> str:
    from ponkan.streams.reports.charts import picture_of

    return "data:image/svg+xml;base64," + base64.b64encode(picture_of(chart)).decode()


def _picture_address(picture: Picture) -> str:
    return "data:image/png;base64," + base64.b64encode(picture.png).decode()


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["thumbnail"] = lambda cell: isinstance(cell, Thumbnail)
    environment.filters |= {
        "cell": cell_text,
        "kind": _kind,
        "chart_address": _chart_address,
        "picture_address": _picture_address,
        "heat_map": HeatMap,
        "unknown": assert_never,
    }
    environment.globals["ROWS_ON_PAGES"] = ROWS_ON_PAGES
    return environment.get_template(f"{name}.html.j2")
