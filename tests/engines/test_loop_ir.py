"""The loop IR's engine against NumPy. The files in `loop_ir/` are what torch 2.13 wrote for the same functions."""

import math

import numpy as np
import pytest
import scipy.special

from ascir_dump.engines.loop_ir import body, runner
from ascir_dump.engines.memory import Buffer, Port
from ascir_dump.errors import CannotRunError
from ascir_dump.readers.inductor.loop_ir import LoopIr, read_schedule
from tests.pytorch_folders import FOLDERS

chance = np.random.default_rng(0)
X, Y = chance.normal(size=(2, 4, 6)).astype(np.float32)
UNIT = chance.uniform(0.1, 0.9, (4, 6)).astype(np.float32)
WHOLE, SMALL = chance.integers(-9, 9, (4, 6)), chance.integers(1, 5, (4, 6))
LONG = chance.normal(size=(3, 300)).astype(np.float32)


def computed(text, arrays, buffer, count, rounds=True):
    loop_ir = LoopIr(read_schedule(text, "ir.txt").nodes)

    def memory(port):
        return Buffer(arrays[int(loop_ir.inputs[port.key][len("arg")])])

    outputs = runner.InductorRunner(loop_ir, rounds).run({}, memory)
    port = Port("out", loop_ir.outputs.index(buffer))
    values, written = outputs.lookup(port, np.arange(count + 1))
    assert (written.tolist(), outputs.count(port)) == ([True] * count + [False], count)
    return values[:-1]


def nest(steps, arrays, dtype="float32", reduces=False, loads="6*p0 + p1"):
    """Over 4 × 6. `steps` take x0, x1, … and give y."""
    lines = ["at = self.get_index('index0')", "to = self.get_index('index1')"]
    lines += [f"x{n} = ops.load('arg{n}_1', at)" for n in range(len(arrays))]
    lines += [*steps.split("; "), "store = ops.store('buf0', to, y, None)", "return store"]
    dtypes = {"buf0": dtype} | {f"arg{n}_1": array.dtype.name for n, array in enumerate(arrays)}
    return "\n".join(
        [
            "op0: SchedulerNode(ComputedBuffer)",
            "    buf0.users = [NodeUser(node=OUTPUT)]",
            f"op0.sizes = {'([4], [6])' if reduces else '([4, 6], [])'}",
            *(f"{name}_layout = FixedLayout('cpu', torch.{t}, size=[24], stride=[1])" for name, t in dtypes.items()),
            "class op0_loop_body:",
            "    var_ranges = {p0: 4, p1: 6}",
            f"    index0 = {loads}",
            f"    index1 = {'p0' if reduces else '6*p0 + p1'}",
            "    def body(self, ops):",
            *(f"        {line}" for line in lines),
        ]
    )


def assert_gives(steps, arrays, expected, **shape):
    text = nest(steps, arrays, expected.dtype.name, **shape)
    np.testing.assert_allclose(computed(text, arrays, "buf0", expected.size), expected.ravel(), 2e-5, 1e-6)


DEGREES = SMALL.astype(np.float32)
POINTWISE = {
    "log": ([UNIT], np.log(UNIT)),
    "rsqrt": ([UNIT], UNIT**-0.5),
    "expm1": ([X], np.exp(X) - 1),
    "round": ([np.round(X * 2) / 2], np.round(np.round(X * 2) / 2)),
    "isinf": ([np.where(X > 0, np.inf, X)], X > 0),
    "identity": ([X], X),
    "mod": ([WHOLE, SMALL], WHOLE - np.trunc(WHOLE / SMALL).astype(int) * SMALL),
    "remainder": ([WHOLE, -SMALL], WHOLE % -SMALL),
    "floordiv": ([WHOLE, SMALL], WHOLE // SMALL),
    "truncdiv": ([WHOLE, SMALL], np.trunc(WHOLE / SMALL).astype(int)),
    "int_truediv": ([WHOLE, SMALL], WHOLE / SMALL),
    "div_rn": ([X, Y], X / Y),
    "mul_rn": ([X, Y], X * Y),
    "and_": ([WHOLE, SMALL], WHOLE & SMALL),
    "or_": ([WHOLE, SMALL], WHOLE | SMALL),
    "bitwise_left_shift": ([WHOLE, SMALL], WHOLE * 2**SMALL),
    "bitwise_right_shift": ([WHOLE, SMALL], WHOLE // 2**SMALL),
    "bitwise_not": ([X > 0], X <= 0),
    "add": ([X > 0, Y > 0], (X > 0) | (Y > 0)),
    "where": ([X > 0, X, Y], np.where(X > 0, X, Y)),
    "atan2": ([X, Y], np.arctan2(X, Y)),
    "log_ndtr": ([X], np.log(scipy.special.ndtr(X))),
    "ldexp": ([X, SMALL], X * 2.0**SMALL),
    "i0": ([X], np.i0(X)),
    "i0e": ([X], np.i0(X) * np.exp(-abs(X))),
    "gammaincc": ([np.ones_like(X), UNIT], np.exp(-UNIT)),
    "polygamma": ([np.ones_like(SMALL), UNIT], scipy.special.zeta(2, UNIT)),
    "chebyshev_polynomial_t": ([UNIT, DEGREES], np.cos(SMALL * np.arccos(UNIT))),
    "shifted_chebyshev_polynomial_t": ([UNIT, DEGREES], np.cos(SMALL * np.arccos(2.0 * UNIT - 1))),
    "hermite_polynomial_h": ([X, np.full_like(X, 2)], 4 * X * X - 2),
    "hermite_polynomial_he": ([X, np.full_like(X, 2)], X * X - 1),
}


@pytest.mark.parametrize("op", POINTWISE)
def test_a_pointwise_op(op):
    arrays, expected = POINTWISE[op]
    assert_gives(f"y = ops.{op}({', '.join(f'x{n}' for n in range(len(arrays)))})", arrays, expected)


@pytest.mark.parametrize(
    ("kind", "array", "expected"),
    [
        ("sum", X, X.sum(1)),
        ("prod", X, X.prod(1)),
        ("max", X, X.max(1)),
        ("min", X, X.min(1)),
        ("any", X > 1, (X > 1).any(1)),
        ("argmin", SMALL, SMALL.argmin(1)),
        ("argmax", np.where(Y > 1, np.nan, X), np.where(Y > 1, np.nan, X).argmax(1)),
        ("xor_sum", WHOLE, np.bitwise_xor.reduce(WHOLE, 1)),
    ],
)
def test_a_reduction(kind, array, expected, both_ways):
    step = f"y = ops.reduction(torch.{expected.dtype}, torch.{array.dtype}, '{kind}', x0)"
    assert_gives(step, [array], expected, reduces=True)


def test_a_reduction_folds_a_loop_that_its_value_does_not_depend_on():
    step = "y = ops.reduction(torch.float32, torch.float32, 'sum', x0)"
    assert_gives(step, [X], X[:, 0] * 6, reduces=True, loads="6*p0")


def test_the_true_position_of_a_maximum_may_lie_beyond_the_part_that_is_run():
    values, positions = np.array([1.0, 5.0, 2.0]), np.array([0, 128, 256])
    assert body.reduction("argmax", [values, positions], [0]).tolist() == [128]


def test_the_two_results_of_an_online_softmax():
    steps = "both = ops.reduction(torch.float32, torch.float32, 'online_softmax_reduce', x0); y = both[1]"
    assert_gives(steps, [X], np.exp(X - X.max(1, keepdims=True)).sum(1), reduces=True)


def test_a_conversion_to_bool_means_not_zero_and_one_to_f16_does_not_round():
    assert_gives("y = ops.to_dtype(x0, torch.bool, src_dtype = torch.float32)", [UNIT], np.ones((4, 6), np.float32))
    text = nest("y = ops.to_dtype(x0, torch.float16, src_dtype = torch.float32)", [X])
    assert np.array_equal(computed(text, [X], "buf0", 24), X.ravel())


def test_a_store_rounds_unless_no_float_does():
    text = nest("y = ops.identity(x0)", [X], "float16")
    assert np.array_equal(computed(text, [X], "buf0", 24), X.ravel().astype(np.float16))
    assert np.array_equal(computed(text, [X], "buf0", 24, rounds=False), X.ravel())


@pytest.mark.parametrize("seed", range(10))
def test_an_index_with_a_division_and_a_modulus(seed, both_ways):
    a, b, c = map(int, np.random.default_rng(seed).integers(1, 5, 3))
    addresses = [a * (j // b) + (6 * i + j) // a % c + min(i, 2) for i in range(4) for j in range(6)]
    loads = f"{a}*((p1//{b})) + (ModularIndexing(6*p0 + p1, {a}, {c})) + Min(2, p0)"
    assert_gives("y = ops.identity(x0)", [X], X.ravel()[addresses], loads=loads)


@pytest.mark.parametrize(
    ("name", "arrays", "buffer", "expected"),
    [
        ("pad", [X], "buf0", np.pad(X, ((1, 0), (2, 1)), constant_values=-1.5) * 2),
        ("var", [LONG], "buf3", LONG.var(1, ddof=1)),
        ("softmax", [X], "buf3", scipy.special.softmax(X, 1)),
        ("maxdim", [X], "buf1", X.argmax(1)),
        ("argall", [X], "buf0", X.T.argmax()),
        ("emb", [X, SMALL], "buf0", X[SMALL - 1] * 2),
        ("bitcast", [X], "buf0", (X * 2).view(np.int32) + 1),
        ("roll", [X], "buf0", np.roll(X, 2, 1)),
    ],
)
def test_what_pytorch_wrote(name, arrays, buffer, expected, both_ways):
    text = (FOLDERS / "loop_ir" / f"{name}.txt").read_text()
    found = computed(text, arrays, buffer, math.prod(expected.shape))
    np.testing.assert_allclose(found, expected.ravel(), 0 if expected.dtype.kind == "i" else 1e-5)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("y = ops.rand(x0, x0)", "the inductor's op `rand`"),
        ("y = ops.reduction(torch.float32, torch.float32, 'median', x0)", "the inductor's reduction `median`"),
        ("y = ops.exp(x0, x0)", "line 14 of the loop IR: `exp` cannot take these operands"),
        ("y = self.set_indirect0(x0)", "takes a negative index"),
        ("y = ops.exp([])", "`exp` cannot take these operands"),
        ("y = ops.exp(nothing)", "`exp` cannot take these operands"),
        ("y = ops.store('buf0', to, x0, 'atomic_add')", "its mode is atomic_add"),
        ("y = ops.load('arg0_1', x0)", "`load` cannot take these operands"),
    ],
)
def test_what_cannot_be_run_is_named(steps, message):
    with pytest.raises(CannotRunError, match=message):
        computed(nest(steps, [X]), [X], "buf0", 24)


def test_a_load_sees_what_an_earlier_nest_has_changed_in_place(both_ways):
    change = nest("y = ops.neg(x0)", [X]).replace("op0", "op1").replace("buf0", "buf1").replace("p0: 4", "p0: 2")
    change = change.replace("    buf1.users", "    buf1.mutations = ['arg0_1']\n    buf1.users")
    found = computed(f"{change}\n{nest('y = ops.identity(x0)', [X])}", [X], "buf0", 24)
    assert np.array_equal(found, np.concatenate([-X[:2], X[2:]]).ravel())
