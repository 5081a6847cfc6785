"""Where `verify` and `run --expect` draw the line between agreeing and differing."""

import numpy as np
import pytest

import ascir_dump
from tests.small_graphs import graph, loaded, node, stored
from tests.support import GRAPH, Draft, copied, only


def verified(draft, reference, sizes=None):
    [kernel] = ascir_dump.verify(draft.graph, sizes, against=reference).kernels
    return kernel


def scaled_by(factor):
    scalar = node("factor", "Scalar", attrs={"value": repr(factor)})
    return graph({"z0": 200}, loaded("x"), scalar, node("scaled", "Mul", "x", "factor"), stored("scaled"))


@pytest.mark.parametrize(("error", "verdict"), [(1e-10, "agrees"), (1e-8, "differs"), (1e-4, "differs")])
def test_stages_must_agree_to_nine_digits(error, verdict):
    assert verified(scaled_by(1 + error), scaled_by(1.0).graph).verdict == verdict


def test_the_rows_of_a_core_that_is_never_started_are_unwritten():
    """Every cell that it does write is right, and so is the graph as whole tensors."""
    draft = Draft.of()
    draft.axis("z0TB")["size"] = 2
    [fault] = verified(draft, GRAPH, {"s0": 23, "z0t_size": 3, "z0Tb_size": 3}).faults
    assert (fault.level, fault.cell.found) == ("tiled", None)
    assert (fault.cell.index, fault.cell.differing) == ([2 * 3 * 3, 0], (23 - 2 * 3 * 3) * 100)


def stored_in_turn(*ops):
    return graph({"z0": 50}, loaded("x"), *([node(op, op, "x"), *stored(op)] for op in ops))


def test_of_two_stores_to_one_cell_the_later_counts():
    assert verified(stored_in_turn("Neg", "Abs"), stored_in_turn("Abs").graph).verdict == "agrees"
    assert verified(stored_in_turn("Abs", "Neg"), stored_in_turn("Abs").graph).verdict == "differs"


def test_a_stage_that_rounds_f32_to_f16_has_lost_precision(tmp_path):
    folder = copied("row_sum", tmp_path / "k")
    for file in sorted(folder.iterdir())[2:]:
        file.unlink()
    draft = Draft.of(path := only(folder, "*00001*"))
    draft.y("abs_0")["dtype"] = "f16"
    path.write_text(draft.text)
    [warning] = ascir_dump.verify(folder).kernels[0].warnings
    assert warning.nodes == ["abs_0"] and warning.first_stage_error < warning.error < np.finfo(np.float16).eps


def differing(found, expected, dtype="f32"):
    copy = graph({"z0": len(found)}, loaded("x", dtype=dtype), stored("x"))
    [comparison] = ascir_dump.run(copy.graph, [found], expect=[expected]).document.expected
    return comparison.differing


@pytest.mark.parametrize(("dtype", "rtol"), [("f64", 1e-9), ("f32", 1e-4), ("f16", 2e-3), ("bf16", 1.6e-2)])
def test_the_tolerance_of_an_expected_array_goes_by_the_dtype(dtype, rtol):
    """Where the median is 1, atol equals rtol, so a cell of 1 may be off by twice that."""
    assert differing([1.0] * 5, [1, 1, 1, 1 + 1.5 * rtol, 1 + 3 * rtol], dtype) == 1


@pytest.mark.parametrize(
    ("found", "expected", "cells"),
    [(np.inf, np.inf, 0), (np.nan, np.nan, 0), (2, np.inf, 1), (-np.inf, np.inf, 1), (np.nan, 2, 1), (2, np.nan, 1)],
)
def test_what_is_not_finite_agrees_only_with_itself(found, expected, cells):
    assert differing([1.0, found], [1.0, expected]) == cells
