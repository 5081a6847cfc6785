"""Each function of the inductor's indexes, on whole numbers and on arrays, against Python's own arithmetic."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest

from ascir_dump.errors import CannotRunError, InputError
from tests.engines.test_loop_ir import X, assert_gives, computed, nest

FORMULAS = {
    "CeilDiv(n, 3)": lambda n: math.ceil(Fraction(n, 3)),
    "FloorDiv(n, 3)": lambda n: math.floor(Fraction(n, 3)),
    "CleanDiv(4*n, 2)": lambda n: 2 * n,
    "ModularIndexing(n + 12, 2, 5)": lambda n: (n + 12) // 2 % 5,
    "Mod(n + 12, 5)": lambda n: (n + 12) % 5,
    "PythonMod(n, 5)": lambda n: n % 5,
    "n % 5 - n // 4": lambda n: n % 5 - n // 4,
    "n**2 + PowByNatural(n, 3)": lambda n: n * n + n * n * n,
    "Max(n, 2, -n)": lambda n: max(n, 2, -n),
    "Min(n, 2, -n)": lambda n: min(n, 2, -n),
    "max(n, 1) - min(n, -1)": lambda n: max(n, 1) - min(n, -1),
    "floor(n / 4)": lambda n: math.floor(n / 4),
    "ceiling(n / 4)": lambda n: math.ceil(n / 4),
    "FloorToInt(IntTrueDiv(n, 4))": lambda n: math.floor(n / 4),
    "CeilToInt(FloatTrueDiv(ToFloat(n), 4.0))": lambda n: math.ceil(n / 4),
    "TruncToInt(n / 4)": lambda n: math.trunc(n / 4),
    "FloorToInt(OpaqueUnaryFn_sqrt(Abs(n)))": lambda n: math.isqrt(abs(n)),
    "FloorToInt(FloatPow(ToFloat(n), 2) / 8)": lambda n: n * n // 8,
    "Identity(-n)": lambda n: -n,
    "Where(Eq(n, 2), 7, n)": lambda n: 7 if n == 2 else n,
    "Where(Ne(n, 2), 7, n)": lambda n: 7 if n != 2 else n,
    "Where(n < 2, 1, 0) + Where(n <= 2, 2, 0)": lambda n: (n < 2) + 2 * (n <= 2),
    "Where(n > 2, 1, 0) + Where(n >= 2, 2, 0)": lambda n: (n > 2) + 2 * (n >= 2),
}


def values_of(index):
    text = nest("y = ops.index_expr(at, torch.int64)", [], "int64", loads=index)
    return computed(text, [], "buf0", 24).tolist()


@pytest.mark.parametrize("index", FORMULAS)
def test_an_index_has_the_value_of_its_formula(index):
    def with_n(text):
        return "".join(f"({text})" if word == "n" else word for word in re.split(r"(\w+)", index))

    assert values_of(with_n("6*p0 + p1 - 12")) == list(map(FORMULAS[index], range(-12, 12)))
    for n in (-6, -1, 2, 9):
        assert values_of(with_n(n)) == [FORMULAS[index](n)] * 24


@pytest.mark.parametrize(("length", "rows"), [(12, 4), (10, 4), (9, 3)])
def test_a_loop_over_pieces_makes_no_trip_too_many(length, rows):
    text = nest("y = ops.identity(x0)", [X]).replace("p0: 4", f"p0: CeilDiv({length}, 3)")
    assert np.array_equal(computed(text, [X], "buf0", 6 * rows), X[:rows].ravel())


@pytest.mark.parametrize("index", ["p0 + s9", "p0 @ p1", "Unheard(p0)", "p0 + 1 // 0", "2**63", "p0; p1"])
def test_an_index_that_has_no_value_is_refused(index):
    with pytest.raises((CannotRunError, InputError)):
        assert_gives("y = ops.identity(x0)", [X], X, loads=index)
