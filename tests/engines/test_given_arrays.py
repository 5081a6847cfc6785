"""What follows from the shapes of a user's arrays, and the values that are drawn where there are none."""

import numpy as np
import pytest

import ascir_dump
from ascir_dump.engines.arithmetic import largest_float
from tests.small_graphs import graph, loaded, stored
from tests.support import run


@pytest.mark.parametrize(("rows", "columns"), [(2, 3), (3, 5), (7, 4), (6, 6)])
def test_sizes_that_only_several_products_together_settle(rows, columns):
    """The arrays are flat. Of the factorings of the first length, one alone gives the second."""
    copies = loaded("x", axes=["z0", "z1"]), stored("x"), loaded("y", 1, axes=["z2"]), stored("y", 1)
    draft = graph({"z0": "s0", "z1": "s1"}, *copies)
    draft["axes"].append({"name": "z2", "size": "s0 + 100 * s1"})
    x, y = np.arange(rows * columns, dtype=np.float32), np.ones(rows + 100 * columns, np.float32)
    np.testing.assert_array_equal(ascir_dump.run(draft.graph, [x, y]).arrays["out0"], x.reshape(rows, columns))


@pytest.mark.parametrize(("shape", "warned"), [((3, 4), False), ((12,), False), ((3, 1, 4), False), ((4, 3), True)])
def test_only_an_array_that_may_be_transposed_gets_a_warning(shape, warned, tmp_path):
    np.save(file := tmp_path / "x.npy", np.ones(shape, np.float32))
    result = run("run", "-", "--input", file, stdin=graph({"z0": 3, "z1": 4}, loaded("x"), stored("x")).text)
    assert (result.status, str(shape) in result.out + result.err and "order" in result.out + result.err) == (0, warned)


@pytest.mark.parametrize(("dtype", "digits", "exponent"), [("f16", 10, 15), ("bf16", 7, 127), ("f32", 23, 127)])
def test_the_largest_value_that_may_be_drawn(dtype, digits, exponent):
    assert largest_float(dtype) == (2 - 2.0**-digits) * 2.0**exponent
