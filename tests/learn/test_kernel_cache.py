"""Whatever happens to the kernels' cache, a run gives the same answer."""

import os
import shutil
import subprocess
import sys

import pytest

PROGRAM = """
import logging, sys, numpy as np
logging.basicConfig(level="INFO", stream=sys.stdout)
{before}
from ponkan.nodes.algorithms import neighbours
rows = {{"units": np.array([[3.0, 1.0, 2.0]]), "answers": np.arange(3.0)}}
assert neighbours.scorer(rows | {{"k": 2, "votes": "equal"}})(np.zeros((1, 1))) == 1.5
"""


def compiles(cache, before="", **environment):
    command = [sys.executable, "-c", PROGRAM.format(before=before)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), **environment}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return "ponkan.waiting" in run.stdout


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    cache = tmp_path_factory.mktemp("kernels")
    assert compiles(cache) and not compiles(cache)
    return cache


@pytest.fixture
def cache(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "kernels")


@pytest.mark.parametrize(("files", "kept"), [("*.*", 0), ("*.nbi", 0.5), ("*.nbc", 0.02)])
def test_damaged_files_are_compiled_again_and_once_only(cache, files, kept):
    for path in cache.glob(f"*/{files}"):
        content = path.read_bytes()
        end = int(len(content) * kept)
        # Zeros within the machine code still unpickle, and would be run.
        path.write_bytes(content[:end] + bytes(2000) + content[end + 2000 :] if kept else b"")
    assert compiles(cache) and not compiles(cache)


def test_an_edit_to_a_helpers_file_compiles_again(cache):
    edit = (
        "from ponkan.nodes.algorithms.neural.kernels import compiling;"
        "compiling._LAYOUT = 'network.py'"
    )
    assert compiles(cache, edit)


@pytest.mark.skipif(os.name != "posix", reason="limits a file's size")
def test_a_full_disk_stops_no_run(tmp_path):
    assert compiles(tmp_path, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (3000, 3000))")
    assert compiles(tmp_path) and not compiles(tmp_path)


def test_nor_does_having_nowhere_to_write(tmp_path):
    (tmp_path / "file").touch()
    only_there = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    assert compiles(tmp_path / "file" / "kernels", **only_there)
