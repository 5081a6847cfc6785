"""What a load of the loop IR sees: under masks, after earlier stores, and through computed indexes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ascir_dump.errors import CannotRunError
from tests.engines.test_loop_ir import SMALL, WHOLE, X, Y, assert_gives, computed, nest

PADDED_TWICE = """\
op0: SchedulerNode(ComputedBuffer)
    buf0.users = [NodeUser(node=OUTPUT)]
op0.sizes = ([6, 8], [])
arg0_1_layout = FixedLayout('cpu', torch.float32, size=[4, 6], stride=[6, 1])
buf0_layout = FixedLayout('cpu', torch.float32, size=[6, 8], stride=[8, 1])
class op0_loop_body:
    var_ranges = {p0: 6, p1: 8}
    index0 = p0 - 2
    index1 = p1 - 2
    index2 = 6*p0 + p1 - 14
    index3 = 8*p0 + p1
    def body(self, ops):
        row = self.get_index('index0')
        zero = ops.constant(0, torch.int64)
        inside = ops.ge(row, zero)
        padded = self.masked_subblock1(inside, -1.0)
        to = self.get_index('index3')
        store = ops.store('buf0', to, padded, None)
        return store
    def masked_subblock1(self, ops):
        column = self.get_index('index1')
        zero = ops.constant(0, torch.int64)
        inside = ops.ge(column, zero)
        padded = self.masked_subblock2(inside, -2.0)
        return padded
    def masked_subblock2(self, ops):
        at = self.get_index('index2')
        load = ops.load('arg0_1', at)
        return load
"""


def test_a_load_under_two_masks_reads_only_where_both_hold(both_ways):
    expected = np.pad(np.pad(X, ((0, 0), (2, 0)), constant_values=-2), ((2, 0), (0, 0)), constant_values=-1)
    assert_array_equal(computed(PADDED_TWICE, [X], "buf0", 48), expected.ravel())


def in_place(number, steps, rows):
    """A loop nest that writes over the first rows of the input."""
    text = nest(steps, [X]).replace("op0", f"op{number}").replace("buf0", f"buf{number}")
    text = text.replace(f"    buf{number}.users", f"    buf{number}.mutations = ['arg0_1']\n    buf{number}.users")
    return text.replace("p0: 4", f"p0: {rows}")


@pytest.mark.parametrize(("first", "second"), [(3, 1), (1, 3), (4, 4)])
def test_a_load_sees_the_last_of_several_stores(first, second, both_ways):
    nests = [in_place(1, "y = ops.neg(x0)", first), in_place(2, "y = ops.add(x0, x0)", second)]
    expected = X.copy()
    expected[:first] *= -1
    expected[:second] *= 2
    text = "\n".join([*nests, nest("y = ops.identity(x0)", [X])])
    assert_array_equal(computed(text, [X], "buf0", 24), expected.ravel())


def test_a_load_does_not_see_a_later_store(both_ways):
    text = "\n".join([nest("y = ops.identity(x0)", [X]), in_place(1, "y = ops.neg(x0)", 4)])
    assert_array_equal(computed(text, [X], "buf0", 24), X.ravel())


@pytest.mark.parametrize(
    ("index", "arranged"),
    [
        ("p0 + 4*p1", lambda x: x.T),
        ("23 - 6*p0 - p1", lambda x: x[::-1, ::-1]),
        ("6*p0 + ModularIndexing(p1 + 1, 1, 6)", lambda x: np.roll(x, 1, 1)),
    ],
    ids=["transposed", "backwards", "rolled"],
)
def test_a_store_goes_by_its_own_index(index, arranged, both_ways):
    text = nest("y = ops.identity(x0)", [X]).replace("index1 = 6*p0 + p1", f"index1 = {index}")
    assert_array_equal(computed(text, [X], "buf0", 24), arranged(X).ravel())


def picked_rows(picks):
    """`X[picks, column]`, through an indirect index."""
    steps = "done = self.set_indirect0(x0); row = self.get_index('index2'); y = ops.load('arg1_1', row)"
    table = "arg1_1_layout = FixedLayout('cpu', torch.float32, size=[4, 6], stride=[6, 1])"
    text = nest(steps, [picks]).replace("class op0", f"{table}\nclass op0")
    text = text.replace("    def body", "    index2 = 6*indirect0 + p1\n    def body")
    return computed(text, [picks, X], "buf0", 24)


def test_an_indirect_index_may_count_from_either_end(both_ways):
    picks = (np.arange(24) % 8 - 4).reshape(4, 6)
    assert_array_equal(picked_rows(picks), np.take_along_axis(X, picks, 0).ravel())


@pytest.mark.parametrize("pick", [-5, 4])
def test_an_indirect_index_just_outside_its_axis_is_refused(pick):
    with pytest.raises(CannotRunError, match="outside"):
        picked_rows(np.where(SMALL[0, 0] == SMALL, pick, 0))


@pytest.mark.parametrize("index", ["6*p0 + p1 + 1", "6*p0 + p1 - 1"])
def test_a_load_just_outside_its_buffer_is_refused(index):
    with pytest.raises(CannotRunError, match="arg0_1"):
        assert_gives("y = ops.identity(x0)", [X], X, loads=index)


def test_a_loop_of_one_trip_runs_and_an_empty_one_is_refused():
    text = nest("y = ops.identity(x0)", [X])
    assert_array_equal(computed(text.replace("p0: 4", "p0: 1"), [X], "buf0", 6), X[0])
    with pytest.raises(CannotRunError, match="empty"):
        computed(text.replace("p0: 4", "p0: 0"), [X], "buf0", 0)


TIES = SMALL.astype(np.float32)
REDUCE = "ops.reduction(torch.float32, torch.float32"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (f"y = {REDUCE}, 'argmax_value', x0)", TIES.max(1)),
        (f"all = {REDUCE}, 'argmin_with_value', x0); y = all[0]", TIES.min(1)),
        (f"all = {REDUCE}, 'argmin_with_value', x0); y = all[-1]", TIES.argmin(1)),
        (
            f"back = ops.sub(23, at); y = {REDUCE}, 'argmax', (x0, back))",
            np.array([18, 12, 6, 0]) + TIES[:, ::-1].argmax(1),
        ),
        (f"all = {REDUCE}, 'online_softmax_reduce', x0); y = all[0]", TIES.max(1)),
        (f"all = {REDUCE}, 'welford_reduce', x0); y = all[0]", TIES.mean(1)),
        (f"all = {REDUCE}, 'welford_reduce', x0); y = all[1]", 6 * TIES.var(1)),
        (f"all = {REDUCE}, 'welford_reduce', x0); y = all[2]", np.full(4, 6)),
        (f"all = {REDUCE}, 'welford_combine', (x1, x1, x0)); y = all[0]", np.average(Y, 1, TIES)),
        (
            f"all = {REDUCE}, 'welford_combine', (x1, x0, x0)); y = all[1]",
            (TIES * (1 + (Y - np.average(Y, 1, TIES)[:, None]) ** 2)).sum(1),
        ),
    ],
    ids=range(10),
)
def test_a_reduction_with_several_parts(steps, expected, both_ways):
    text = nest(steps, [TIES, Y], reduces=True)
    assert_allclose(computed(text, [TIES, Y], "buf0", 4), expected, rtol=1e-5)


HALVES = (WHOLE / 4).astype(np.float32)


@pytest.mark.parametrize(
    ("steps", "arrays", "expected"),
    [
        ("y = ops.trunc_to_int(x0, torch.int64)", [HALVES], np.trunc(HALVES)),
        ("y = ops.floor_to_int(x0, torch.int64)", [HALVES], np.floor(HALVES)),
        ("y = ops.ceil_to_int(x0, torch.int64)", [HALVES], np.ceil(HALVES)),
        ("y = ops.round_to_int(x0, torch.int64)", [HALVES], np.rint(HALVES)),
        ("y = ops.sub(x0, x1)", [X > 0, Y > 0], (X > 0) * 1.0 - (Y > 0)),
        ("y = ops.neg(x0)", [X > 0], (X > 0) * -1.0),
        ("both = ops.frexp(x0); y = both[0]", [X], np.frexp(X)[0]),
        ("both = ops.frexp(x0); y = both[1]", [X], np.frexp(X)[1]),
        ("c = ops.constant(-inf, torch.float32); y = ops.maximum(x0, c)", [X], X),
        (f"c = ops.constant({2**70}, torch.float32); y = ops.mul(x0, c)", [X], X * 2.0**70),
        ("ok = ops.check_bounds(at, 24, True, True); y = ops.identity(x0)", [X], X),
    ],
    ids=range(11),
)
def test_a_step_that_is_no_plain_op(steps, arrays, expected):
    assert_gives(steps, arrays, expected)


@pytest.mark.parametrize(
    "steps",
    [
        "both = ops.frexp(x0); y = both[2]",
        "both = ops.frexp(x0); y = both[-3]",
        "y = ops.to_dtype_bitcast(x0, torch.int64, torch.float32)",
        "y = ops.atan2(x0)",
        "y = ops.atan2(x0, x0, x0)",
        "first = ops.store('buf0', to, x0, None); y = ops.neg(x0)",
        "n = ops.constant(inf, torch.float32); y = ops.chebyshev_polynomial_t(x0, n)",
        f"y = {REDUCE}, 'xor_sum', x0)",
    ],
)
def test_a_step_that_has_no_meaning_is_refused(steps):
    with pytest.raises(CannotRunError):
        assert_gives(steps, [X], X)
