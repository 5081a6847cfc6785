import numpy as np
import pytest

from ascir_dump.verification.compare import Tolerance, differing
from ascir_dump.verification.expected import pattern, tile_pattern


def marked(shape, *where):
    wrong = np.zeros(shape, bool)
    wrong[where] = True
    return wrong


@pytest.mark.parametrize(
    ("wrong", "expected"),
    [
        (marked((8, 100), slice(None), slice(96, 100)), "only columns 96 to 99"),
        (marked((8, 100), 7), "only row 7"),
        (marked((8, 100), 2, 5), "only row 2 and column 5"),
        (marked((1, 40), 0, slice(3, None, 8)), "only elements 3, 11, … 35, in steps of 8"),
        (marked((3, 4, 5), 1), "only index 1 of dimension 0"),
        (marked((8, 100), slice(None)), None),
    ],
)
def test_the_pattern_of_wrong_cells(wrong, expected):
    assert pattern(wrong) == expected


def test_which_tiles_are_wrong():
    assert tile_pattern(np.array([96, 99]), 100, 32) == "only the last tile"
    assert tile_pattern(np.arange(32, 100), 100, 32) == "every tile but the first"
    assert tile_pattern(np.array([5]), 100, 100) is None


def test_nan_agrees_only_with_nan_and_inf_only_with_itself():
    found, expected = np.array([np.nan, np.nan, np.inf, 1e30, -np.inf]), np.array([np.nan, 1, np.inf, np.inf, np.inf])
    assert differing(found, expected, Tolerance(0.5, 1)).tolist() == [False, True, False, True, True]


def test_integers_beyond_the_precision_of_a_float_are_told_apart():
    assert differing(np.array([2**62 + 1]), np.array([2**62]), Tolerance(0, 0)).all()
