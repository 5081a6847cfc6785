"""Any runner can be the reference, a plain NumPy function too."""

import numpy as np
import pytest

import ascir_dump
from tests.support import EXAMPLES

ROW_SUM = EXAMPLES / "row_sum"


def test_a_compile_agrees_with_its_formula():
    [kernel] = ascir_dump.verify(ROW_SUM, against=lambda x: np.abs(x).sum(1)).kernels
    assert (kernel.verdict, kernel.verified) == ("agrees", 18)


@pytest.mark.parametrize("formula", [lambda x: x.sum(1), lambda x: np.abs(x).sum(1) * (1 + 1e-7)])
def test_another_formula_differs_from_the_first_dump_on(formula):
    [fault] = ascir_dump.verify(ROW_SUM, against=formula).kernels[0].faults
    assert "00000" in fault.file and fault.nodes == ["store_0"] and fault.candidates


def test_a_later_fault_is_still_traced_to_its_stage_and_node():
    def softmax(x):
        return np.exp(x / 2) / np.exp(x / 2).sum(1, keepdims=True)

    [fault] = ascir_dump.verify(EXAMPLES / "softmax", against=softmax).kernels[0].faults
    assert (fault.stage, fault.nodes[0]) == ("AfterDoTiling", "graph0/truediv_0_softmax")


def test_a_formula_with_more_cells_finds_them_unwritten():
    [kernel] = ascir_dump.verify(ROW_SUM, against=lambda x: np.append(np.abs(x).sum(1), 1)).kernels
    assert kernel.faults[0].message == "1 cell of out0 is never written"
