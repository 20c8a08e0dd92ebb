"""A peer as a script, from the file onward: python -m surveyed.peers CASE TABLE_OR_FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from surveyed.peers import peer_of
from surveyed.peers.job import Job

case, file = sys.argv[1], Path(sys.argv[2])
table = pd.DataFrame()
if file.is_file():
    table = pd.read_parquet(file)
    is_test = np.random.default_rng(0).random(len(table)) < 0.3
    table["Partition"] = pd.array(["1_Training", "2_Testing"], "str").take(is_test.astype(int))
peer_of(case)(Job(table, file.parent if file.is_file() else file))
