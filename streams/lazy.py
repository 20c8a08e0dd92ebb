"""Heavy libraries that load on first use, so that the window opens without them.

Modules that use these names in annotations need `from __future__ import annotations`.
"""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["np", "nx", "pa", "pc", "pd"]


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._module_name = name

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(importlib.import_module(self._module_name), attribute)
        setattr(self, attribute, value)
        return value


if TYPE_CHECKING:
    import networkx as nx
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc
else:
    np = _LazyModule("numpy")
    nx = _LazyModule("networkx")
    pd = _LazyModule("pandas")
    pa = _LazyModule("pyarrow")
    pc = _LazyModule("pyarrow.compute")
