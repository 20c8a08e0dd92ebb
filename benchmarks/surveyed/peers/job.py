"""What a peer is given."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

NUMBERS, SETS = ("real", "whole", "gappy"), ("set", "flag")


@dataclass(frozen=True)
class Job:
    table: pd.DataFrame
    folder: Path

    def named(self, *kinds: str) -> list[str]:
        """A field's name starts with its kind."""
        return [name for name in self.table if name.startswith(kinds)]

    @property
    def training(self) -> pd.DataFrame:
        return self.table[self.table["Partition"] == "1_Training"]
