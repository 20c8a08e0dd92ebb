from itertools import combinations

import numpy as np
import pytest

from ponkan.streams.reports.palette import DARK, LIGHT

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
SIGHTS = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.28, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
# In CIELAB, where about 2.3 is just noticeable.
APART = 12


def seen(colour, sight):
    rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = TO_XYZ @ (SIGHTS[sight] @ linear).clip(0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def merging(colours, sight):
    pairs = combinations(colours, 2)
    return [(a, b) for a, b in pairs if np.linalg.norm(seen(a, sight) - seen(b, sight)) < APART]


@pytest.mark.parametrize("sight", SIGHTS)
@pytest.mark.parametrize(("palette", "paper"), [(LIGHT, "#ffffff"), (DARK, "#1c1d20")])
def test_no_two_colours_merge(palette, paper, sight):
    assert merging([*palette.groups, palette.other, palette.null, paper], sight) == []


def test_the_simulation_merges_sky_blue_and_lavender():
    pair = ["#56b4e9", "#a89cf0"]
    assert merging(pair, "deuteranopia")
    assert not merging(pair, "usual")
