import ctypes
import random

import numpy as np
import pytest

from ascir_dump.errors import BuildError, CodeError, KernelFaultError, TooLongError, UnknownNameError
from tests.engines.cpp.snippets import in_gm


def value_of(expression, statements="", dtype=np.int64, sizes=None):
    return in_gm(f"{statements} out.SetValue(0, {expression});", {}, np.zeros(1, dtype), sizes=sizes)[0]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-7 / 2", -3),
        ("-7 % 2", -1),
        ("7 / -2", -3),
        ("(int64_t)(t->a * t->a)", 2**34 % 2**32),
        ("(int64_t)t->a * (int64_t)t->a", 2**34),
        ("t->a - t->a - 1", 2**32 - 1),
        ("-1 < t->a", 0),
        ("-1 < (int64_t)t->a", 1),
        ("static_cast<uint16_t>(65536 + 5)", 5),
        ("(int8_t)200", -56),
        ("(uint8_t)200 + (uint8_t)200", 400),
        ("(int)-2.9", -2),
        ("(-8 >> 1u) + (1u << 31ll << 1ll)", 2**32 - 4),
        ("-8 >> 1u", -4),
        ("3 + (2 > 1)", 4),
        ("0 && 1 / 0", 0),
        ("1 ? 2 : 1 / 0", 2),
        ("32 / sizeof(half)", 16),
        ("0x10 + 1u + 2ULL + (1 << 4) + ~0 + !0", 35),
        ("8 * Ceiling(Rational(1 , 8) * 17)", 24),
        ("Ceiling(Rational(1 , 3) * 9)", 3),
        ("Ceiling(3.0000005)", 3),
        ("(int64_t)(Rational(16777217 , 1))", 16777216),
        ("ConvertToUint32(2.6f)", 3),
        ("KernelUtils::BlkAlign<half>(17) + KernelUtils::SizeAlign(5, 4)", 40),
        ("Max(1, 7, 3) + Min(4, 2) + KernelUtils::Sum(1, 2) + Floor(2.5) + Mod(7, 4) + Pow(2, 5)", 49),
        ("ONE_BLK_SIZE + AscendC::GetVecLen()", 288),
    ],
)
def test_integers_follow_the_rules_of_cpp(expression, value):
    assert value_of(expression, sizes={"a": 2**17}) == value


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("2 * (half)-1.5", -3),
        ("(half)(0.1)", np.float16(0.1)),
        ("1.0f / (3)", np.float32(1) / np.float32(3)),
        ("-AfInfinity<float>()", -np.inf),
        ("1.0f / 0", np.inf),
        ("AscendC::NumericLimits<float>::QuietNaN()", np.nan),
    ],
)
def test_floats(expression, value):
    np.testing.assert_equal(value_of(expression, dtype=np.float32), np.float32(value))


def test_random_arithmetic_wraps_as_the_machine_does():
    chance = random.Random(0)
    types = {"int32_t": ctypes.c_int32, "uint32_t": ctypes.c_uint32, "int64_t": ctypes.c_int64}
    for _ in range(60):
        left, right = (chance.choice(list(types)) for _ in range(2))
        a, b, operator = chance.randrange(-(2**31), 2**31), chance.randrange(1, 2**31), chance.choice("+-*")
        common = types[max(left, right, key=list(types).index)]
        x, y = common(types[left](a).value).value, b
        expected = common({"+": x + y, "-": x - y, "*": x * y}[operator]).value
        assert value_of(f"x {operator} y", f"{left} x = {a}; {right} y = {b};") == expected


@pytest.mark.parametrize(
    ("statements", "value"),
    [
        ("int x = 0; for (int i = 0; i < 5; i++) { x += i; }", 10),
        ("int x = 1; { int x = 2; x = 3; }", 1),
        ("int x = 0; for (int i = 0; i < 3; i++) { static int n = 10; n += 1; x = n; }", 13),
        ("int x = 0; if (x > 0) { x = 1; } else if (x == 0) { x = 2; } else { x = 3; }", 2),
        ("uint16_t x = 65535; x++;", 0),
        ("auto x = t->a - t->a - 1;", 2**32 - 1),
        ("const uint8_t row[] = {1, 258}; int x = row[1];", 2),
        ("constexpr Sizes<2> s {\n.n = 4,\n.all = {1, 2, },\n }; int x = s.n;", 4),
        ("int x = 1;\n#if defined(__DAV_C310__) || B\n x = 2;\n#else\n x = 3;\n#endif\n", 2),
        ("int x = 1;\n#if 0 // old\n#if A\n{\n#else\n x = 2;\n#endif\n#elif 1\n x += 2;\n#else\n x = 9;\n#endif\n", 3),
        ("\n#define A\nint x = 1;\n#ifndef A\n x = 2;\n#endif\n#undef A\n#if !defined(A)\n x *= 5;\n#endif\n", 5),
        ("int x = 1; /* x = 2; }\n x = 3; */ x += /* { */ 3; // x = 7; }\n", 4),
        ("int x = 1; x = 4; int y = 0; y =\n 2; for (\nint i = 0;\ni < y;\ni++)\n x\n+=\n1;", 6),
        ("int x = 1; if (g_coreType == AIC) { x = 2; }", 1),
    ],
)
def test_statements(statements, value):
    assert value_of("x", statements, sizes={"a": 3}) == value


def test_a_field_has_the_type_that_the_header_gives_it():
    fields = "TILING_DATA_FIELD_DEF_T(int64_t, s0); TILING_DATA_FIELD_DEF_T(uint32_t, s1);"
    header = f"BEGIN_TILING_DATA_DEF_T(AutofuseTilingData) {fields} END_TILING_DATA_DEF_T;"
    body = "out.SetValue(0, t->s0 * t->s0); out.SetValue(1, t->s1 * t->s1);"
    assert list(in_gm(body, {}, np.zeros(2, np.int64), sizes={"s0": 2**17, "s1": 2**17}, header=header)) == [2**34, 0]


def test_return_ends_the_function():
    assert list(in_gm("out.SetValue(0, 1); if (true) { return; } out.SetValue(0, 2);", {}, np.zeros(1, np.int32))) == [
        1
    ]


@pytest.mark.parametrize(
    ("body", "error", "line", "words"),
    [
        ("if (false) {\n int x = local_9_size;\n }", BuildError, 3, "local_9_size is not declared"),
        ("\nfloat x = nan;", BuildError, 3, "nan is not declared"),
        ("\nint x = y;\nint y = 1;", BuildError, 3, "y is not declared"),
        ("if (false) {\n int x = g_newBuiltin;\n }", UnknownNameError, 3, "do not know what g_newBuiltin is"),
        ("int x = g_newBuiltin;\nint y = x + z0t_loop_size;", BuildError, 3, "z0t_loop_size is not declared"),
        ("\nif (NEW_FLAG) { return; }", UnknownNameError, 3, "do not know what NEW_FLAG is"),
        ("\n#ifdef NEW_FLAG\n return;\n#endif", CodeError, None, "whether '#ifdef NEW_FLAG' at line 3 holds"),
        ("\nAbs(out, , 1);", BuildError, 3, "an argument is empty"),
        ("\nAbs(out, out, );", BuildError, 3, "an argument is empty"),
        ("\nMuls(out, out, (float), 1);", BuildError, 3, "the cast to float has no operand"),
        ("\nMuls(out, out, (half), 1);", BuildError, 3, "the cast to half has no operand"),
        ("\nint x = (1 + );", BuildError, 3, "`+` is followed by `)`"),
        ("\nAbs(out, out, 1)\nExp(out, out, 1);", BuildError, 3, "no `;` stands before `Exp`"),
        ("\nint x = ;", BuildError, 3, "`=` is followed by `;`"),
        ("\nint x = (1 + 2;\n", BuildError, 3, "`(` has no partner"),
        ("\nint x = 1 + 2);", BuildError, 3, "`)` has no partner"),
        ("\nconst __new_space__ float *x = (__new_space__ float *)out_address;", CodeError, 3, "that we can read"),
        ("\nNEW_MACRO(1, ) int x = 1;", CodeError, 3, "that we can read"),
        (" { int y = 1; }\n int x = y;", BuildError, 3, "y is not declared"),
        ("int x = 1;\nint x = 2;", BuildError, 3, "x is declared twice in one scope, first at line 2"),
        ("for (int i = 0; i < 1; i++) {\n int i = 2; }", BuildError, 3, "declared twice"),
        ("\nVFCallmissing(1);", BuildError, 3, "VFCallmissing is not declared"),
        ("LocalTensor<float> x;\nLocalTensor<half> y = x;", BuildError, 3, "f32 is assigned to one of f16"),
        ("int x = 0;\nint y = 1 / x;", KernelFaultError, 3, "divides by zero"),
        ("\nFancyNewOp(out, 1);", CodeError, 3, "what FancyNewOp does"),
        ("\nworkspace.SetGlobalBuffer();", CodeError, 3, "form of the statement"),
        ("\nAdd(1, 2);", CodeError, 3, "form of the statement"),
        ("\nAdd(out, out, 1);", CodeError, 3, "form of the statement"),
        ("\nout.ReinterpretCast();", CodeError, 3, "form of the statement"),
        ("\nDataCopyNddma(out, out, {1}, {1}, {out});", CodeError, 3, "form of the statement"),
        ("\nconcat::ConcatExtend(out, {out}, {.num_rows = 1});", CodeError, 3, "form of the statement"),
        ("Sizes s {.n = {1}};\nint x = s.n + 1;", CodeError, 3, "form of the statement"),
        ("\nint x = out;", CodeError, 3, "form of the statement"),
        ("\nint x = Floor(0.0f / 0);", CodeError, 3, "form of the statement"),
        ("\nint x = Pow(2.0, 5000);", CodeError, 3, "too large for us"),
        ("\nwhile (true) {}", CodeError, 3, "not C++ that we can read: 'while"),
        ("\nint x = = 1;", BuildError, 3, "`=` is followed by `=`"),
        ("\nfor (int i = 0; i < 1; i += 0) {}", TooLongError, 3, "has not ended after 50,000 steps"),
        ("\nfor (uint16_t i = 0; i < 70000; i++) {}", TooLongError, 3, "has not ended"),
        (f"int x = {'(1 + ' * 3000}1{')' * 3000};", CodeError, 1, "nested too deeply"),
        (f"{' {' * 500}{' }' * 500}", CodeError, 1, "nested too deeply"),
        (f"\nint x = {'9' * 5000};", CodeError, 3, "cannot read the number"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_run_is_told_with_its_line(body, error, line, words):
    with pytest.raises(CodeError) as raised:
        in_gm(body, {}, np.zeros(1, np.int32))
    assert (type(raised.value), raised.value.line) == (error, line)
    assert words in str(raised.value)
