import math
import random
from fractions import Fraction

import pytest

from ascir_dump.expr import ExprError, at_most, equal, parse, substitute, unrounded
from ascir_dump.expr.proof import never_falls
from ascir_dump.expr.size import spell


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(s0 / (k))", Fraction(25, 2)),
        ("Ceiling((s0 / (k)))", 13),
        ("(8 * Ceiling((Rational(1 , 8) * s0)))", 104),
        ("( - s0 - k)", -108),
        ("(-1 + s0)", 99),
        ("s0 - k - 2", 90),
        ("s0 / k / 5", Fraction(5, 2)),
        ("s0 * -k", -800),
        ("Pow(k, -1)", Fraction(1, 8)),
        ("Mod(s0, k)", 4),
        ("Max(Min(s0, 7), k)", 8),
        ("Floor(Abs(k - s0) / 10)", 9),
        ("0.1 * s0", 10),
        ("Sqrt(s0)", 10),
        ("Ceiling(9007199254740993 / 2)", 4503599627370497),
    ],
)
def test_evaluation_is_exact(text, value):
    assert parse(text).at({"s0": 100, "k": 8}).value == value
    assert str(parse(text)) == text


@pytest.mark.parametrize(
    "text", ["invalid expression", "1 / (k - 8)", "Mod(-s0, k)", "Log(k)", "Novel(k)", "Pow(k, s0)"]
)
def test_what_cannot_be_evaluated_is_no_number(text):
    assert parse(text).at({"s0": 100, "k": 8}).value is None


@pytest.mark.parametrize(
    ("a", "b", "same", "no_more"),
    [
        ("(s0 / (k)) * k", "s0", True, True),
        ("2 * (a + b)", "b + a + a + b", True, True),
        ("s0", "s0 + 1", False, True),
        ("2 * s0", "s0", False, False),
        ("s0", "s1", None, None),
        ("1", "s0", None, True),
        ("s0", "s0 * s1", None, True),
        ("s0", "8 * Ceiling(s0 / 8)", None, True),
        ("invalid expression", "invalid expression", None, None),
    ],
)
def test_comparison_has_three_outcomes(a, b, same, no_more):
    assert equal(parse(a).formula, parse(b).formula) is same
    assert at_most(parse(a).formula, parse(b).formula) is no_more


def test_a_ceiling_may_be_negative():
    steps = "Ceiling((s0 - 9) / 2)"
    assert at_most(parse("0").formula, parse(steps).formula) is None
    assert substitute(parse(f"Max(0, {steps})").formula, {"s0": 1}).value == 0
    assert not never_falls(parse(f"{steps} * {steps}").formula, "s0")


def test_without_its_ceilings_an_outer_axis_is_the_repeat_of_a_split():
    assert unrounded(parse("Ceiling((Ceiling((s0 / (t))) / (b)))").formula) == parse("(s0 / (b * t))").formula


@pytest.mark.parametrize("text", ["(96 * s0)", "(-1 + s0)", "(s0 / (b * t))", "(8 * Ceiling((Rational(1 , 8) * s1)))"])
def test_a_computed_size_is_spelled_as_the_compiler_spells_it(text):
    assert spell(parse(text).formula) == text


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("(s0", "ends where"),
        ("s0 s1", "an operator"),
        ("s0 ** 2", "'\\*'"),
        ("Ceiling(a, b)", "takes 1"),
        ("(" * 101 + "1" + ")" * 101, "nested deeper"),
        ("Pow(2, Pow(10, 9))", "exponent"),
        ("Pow(Pow(s0, 9), 9)", "exponent"),
        ("9" * 31, "digits"),
    ],
)
def test_bad_text_is_refused(text, complaint):
    with pytest.raises(ExprError, match=complaint):
        parse(text)


def test_the_deepest_expression_allowed_is_evaluated():
    assert parse("Ceiling(1 + " * 100 + "s0" + ")" * 100).at({"s0": 5}).value == 105


def random_size(rng, depth):
    """Its text, and a plain evaluator to compare with."""
    if depth == 0 or rng.random() < 0.2:
        leaf = rng.choice(["a", "b", "c", "1", "2", "7", "32"])
        return leaf, lambda values: Fraction(values.get(leaf, leaf))
    (x, f), (y, g) = random_size(rng, depth - 1), random_size(rng, depth - 1)
    return rng.choice(
        [
            (f"({x} + {y})", lambda v: f(v) + g(v)),
            (f"({x} - {y})", lambda v: f(v) - g(v)),
            (f"({x} * {y})", lambda v: f(v) * g(v)),
            (f"({x} / ({y}))", lambda v: f(v) / g(v)),
            (f"Ceiling({x} / 8)", lambda v: Fraction(math.ceil(f(v) / 8))),
            (f"Floor({x})", lambda v: Fraction(math.floor(f(v)))),
            (f"Max({x}, {y})", lambda v: max(f(v), g(v))),
            (f"Min({x}, {y})", lambda v: min(f(v), g(v))),
        ]
    )


@pytest.mark.parametrize("seed", range(10))
def test_simplifying_printing_and_proving_agree_with_plain_evaluation(seed):
    rng = random.Random(seed)
    for _ in range(150):
        (text, f), (other, g) = random_size(rng, 4), random_size(rng, 2)
        values = {name: rng.choice([1, 1, 2, 9, 100]) for name in "abc"}
        try:
            x, y, later = f(values), g(values), f(values | {"a": values["a"] + 1})
        except ZeroDivisionError:
            continue
        formula = parse(text).formula
        assert parse(text).at(values).value == substitute(formula, values).value == x, text
        assert parse(str(formula)).at(values).value == parse(spell(formula)).at(values).value == x, text
        assert equal(formula, parse(other).formula) in (None, x == y), (text, other)
        assert at_most(formula, parse(other).formula) in (None, x <= y), (text, other)
        assert later >= x or not never_falls(formula, "a"), text
