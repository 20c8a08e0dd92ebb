"""Every editor, registered by importing its module: by a setting's hint first, then its type."""

from ponkan.desktop.dialogs.editors import (
    cells,
    expression,
    fields,
    filter_grid,
    inputs,
    records,
    sheet,
    simple,
    value_map,
)
from ponkan.desktop.dialogs.editors.base import editor_type, make_editor
from ponkan.desktop.dialogs.type_grid import editor as type_grid

__all__ = [
    "cells",
    "editor_type",
    "expression",
    "fields",
    "filter_grid",
    "inputs",
    "make_editor",
    "records",
    "sheet",
    "simple",
    "type_grid",
    "value_map",
]
