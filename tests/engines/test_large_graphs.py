"""A graph that is too large to run in full is sampled. It agrees with its formula, and with no other."""

import numpy as np
import pytest

import ascir_dump
from tests.small_graphs import graph, loaded, node, stored

M, N, K = 700, 450, 3
ROWS = {"z0": M, "z1": N}


def softmax(x):
    weights = np.exp(x - x.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def matmul(inner):
    product = node("y", "MatMul", "a", "b", axes=["m", "n"], repeats=[M, N], dtype="f32")
    loads = loaded("a", 0, axes=["m", inner]), loaded("b", 1, axes=[inner, "n"])
    return graph({"m": M, "n": N, inner: K}, *loads, product, stored("y"))


def joined(first, second):
    loads = loaded("a", 0, repeats=first), loaded("b", 1, repeats=second)
    return graph(ROWS, *loads, node("y", "Concat", "a", "b", repeats=[M, N]), stored("y"))


def halves():
    cut = node("cut", "Split", "x") | {"outputs": [{"repeats": [M, width]} for width in (50, N - 50)]}
    return graph(ROWS, loaded("x"), cut, *(stored({"node": "cut", "output": port}, port) for port in (0, 1)))


def reduced(op, repeats):
    return graph(ROWS, loaded("x"), node("y", op, "x", repeats=repeats), stored("y"))


CASES = {
    "a bias": (
        graph(ROWS, loaded("x"), loaded("b", 1, repeats=[1, N]), node("y", "Sub", "x", "b"), stored("y")),
        lambda x, b: x - b,
    ),
    "a transpose": (
        graph(ROWS, loaded("x"), node("y", "Transpose", "x", axes=["z1", "z0"]), stored("y")),
        np.transpose,
    ),
    "a sum of rows": (reduced("Sum", [M, 1]), lambda x: x.sum(1)),
    "a mean of columns": (reduced("Mean", [1, N]), lambda x: x.mean(0)),
    "a softmax": (graph(ROWS, loaded("x"), node("y", "Softmax", "x"), stored("y")), softmax),
    "a matmul along k": (matmul("k"), np.matmul),
    "a matmul along another axis": (matmul("z"), np.matmul),
    "a concat of rows": (joined([M, 50], [M, N - 50]), lambda a, b: np.hstack([a, b])),
    "a concat of one column": (joined([M, 1], [M, N - 1]), lambda a, b: np.hstack([a, b])),
    "a concat of columns": (joined([100, N], [M - 100, N]), lambda a, b: np.vstack([a, b])),
    "a split": (halves(), lambda x: (x[:, :50], x[:, 50:])),
}


@pytest.mark.parametrize("name", CASES)
def test_a_sample_agrees_with_the_formula_and_has_both_ends(name):
    draft, formula = CASES[name]

    def verdict(spoiled=None):
        def reference(*inputs):
            *others, last = results if isinstance(results := formula(*inputs), tuple) else [results]
            last = last.copy()
            last.flat[spoiled or 0] += spoiled is not None
            return *others, last

        [kernel] = ascir_dump.verify(draft.graph, against=reference).kernels
        return kernel

    assert (verdict().verdict, verdict().sampled) == ("agrees", name != "a matmul along another axis")
    for end in (0, -1):
        [fault] = verdict(end).faults
        assert (fault.cell.differing, fault.cell.expected - fault.cell.found) == (1, pytest.approx(1))


@pytest.mark.parametrize("name", CASES)
def test_two_samples_of_one_graph_agree_whatever_their_seeds(name):
    [kernel] = ascir_dump.verify(CASES[name][0].graph, against=CASES[name][0].graph, seed=3).kernels
    assert kernel.verdict == "agrees"


@pytest.mark.parametrize(("rows", "sampled"), [(512, False), (513, True)])
def test_a_graph_is_run_in_full_up_to_2_to_the_18_elements(rows, sampled):
    draft = graph({"z0": rows, "z1": 512}, loaded("x"), stored("x"))
    assert ascir_dump.verify(draft.graph, against=lambda x: x).kernels[0].sampled == sampled


def test_a_large_value_that_is_still_needed_is_not_written_over():
    steps = [node("a", "Exp", "x"), node("b", "Neg", "a"), node("c", "Abs", "b"), node("d", "Sub", "c", "b")]
    draft = graph({"z0": 2**17}, loaded("x"), steps, node("e", "Add", "d", "a"), stored("e"), stored("c", 1))
    x = np.random.default_rng(0).normal(size=2**17).astype(np.float32)
    arrays = ascir_dump.run(draft.graph, [kept := x.copy()], nodes=["d"]).arrays
    np.testing.assert_allclose([arrays["out0"], arrays["out1"], arrays["d"]], np.exp(x) * [[3], [1], [2]], rtol=1e-6)
    np.testing.assert_array_equal(kept, x)


def test_a_sum_of_2_to_the_24_elements_is_not_too_large():
    draft = graph({"z0": 2**24}, loaded("x"), node("sum", "Sum", "x", repeats=[1]), stored("sum"))
    assert ascir_dump.verify(draft.graph, against=draft.graph).kernels[0].verdict == "agrees"
