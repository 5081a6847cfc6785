"""The types and values of C++'s numbers, on variables as on constants. The right answers are the standard's."""

import ctypes
import operator

import numpy as np
import pytest

from ascir_dump.errors import CodeError
from tests.engines.cpp.snippets import in_gm

TYPES = {
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
}


def values_of(expressions, statements="", dtype=np.int64):
    stores = "\n".join(f"out.SetValue({n}, {expression});" for n, expression in enumerate(expressions))
    return in_gm(f"{statements}\n{stores}", {}, np.zeros(len(expressions), dtype)).tolist()


@pytest.mark.parametrize(
    ("literal", "signed", "bits"),
    [
        ("2147483647", True, 32),
        ("2147483648", True, 64),
        ("2147483649", True, 64),
        ("7l", True, 64),
        ("7u", False, 32),
        ("4294967295U", False, 32),
        ("4294967296u", False, 64),
        ("4294967297u", False, 64),
        ("7ul", False, 64),
        ("7LLU", False, 64),
        ("0x7fffffffffffffff", True, 64),
        ("0x8000000000000000", False, 64),
        ("0xFFFFFFFFFFFFFFFF", False, 64),
    ],
)
def test_a_literal_has_the_first_type_that_holds_it(literal, signed, bits):
    statements = f"auto x = {literal}; auto below = x - x - 1; auto wide = x / x * 65536 * 65536;"
    value = ctypes.c_int64(int(literal.lower().rstrip("ul"), 0)).value
    assert values_of(["(int64_t)x", "below < 0", "wide != 0"], statements) == [value, signed, bits == 64]


def towards_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


MEANINGS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "/": towards_zero,
    "%": lambda a, b: a - towards_zero(a, b) * b,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("known", ["", "a", "b", "ab"])
def test_each_operator_at_the_ends_of_a_type(name, known):
    """An operand that is `known` stands in the text, and any other in a variable."""
    kind, half = TYPES[name], 2 ** (8 * ctypes.sizeof(TYPES[name]) - 1)
    pairs = [(half - 1, 1), (half, 1), (half - 1, half - 1), (-1, 1), (0, 1), (1, -1), (1, 0), (0, -7), (-7, 2), (7, 7)]
    statements, expressions, expected = "", [], []
    for n, (a, b) in enumerate((kind(a).value, kind(b).value) for a, b in pairs):
        texts = {f"{own}{n}": f"(({name}){hex(x % 2**64)}ull)" for own, x in (("a", a), ("b", b))}
        statements += "".join(f"{name} {own} = {text};" for own, text in texts.items())
        left, right = (text if own[0] in known else own for own, text in texts.items())
        for sign in (sign for sign in MEANINGS if b or sign not in "/%"):
            expressions.append(f"(int64_t)({left} {sign} {right})")
            expected.append(ctypes.c_int64(kind(MEANINGS[sign](a, b)).value).value)
    assert values_of(expressions, statements) == expected


def test_the_other_operators_and_conversions():
    statements = "int a = -6; uint32_t u = 5; int64_t w = 1; float f = 2.5f; bool yes = f; bool no = a + 6; int z = 0;"
    cases = {
        "-a": 6,
        "+a": -6,
        "~a": 5,
        "!a": 0,
        "!z": 1,
        "-u": 2**32 - 5,
        "a >> 1": -3,
        "u << 3": 40,
        "w << 63": -(2**63),
        "w << 33 >> 32": 2,
        "yes + yes": 2,
        "no": 0,
        "(bool)256": 1,
        "(bool)0.25": 1,
        "(uint8_t)a": 250,
        "(int16_t)(u * 10000)": -15536,
        "(int)(f * -3)": -7,
        "(int)(u / f)": 2,
        "(int)(a / 4 * f)": -2,
        "z ? u : a": 2**32 - 6,
        "a ? a : w": -6,
        "(int)((a ? 1 : f) / 2 * 4)": 2,
        "int(f)": 2,
        "false + true": 1,
        "Ceiling(f)": 3,
        "Ceiling(u)": 5,
        "Floor(-f)": -3,
        "ConvertToUint32(f)": 3,
        "ConvertToUint32(2.49f)": 2,
        "SizeAlign(u, 5)": 5,
        "SizeAlign(u + 1, 5)": 10,
        "Pow(a, 3)": -216,
        "Pow(z, 0)": 1,
        "Pow(z, 2)": 0,
        "Pow((int64_t)3, 39)": 3**39,
        "(int)(Pow(4.0, 0.5) + 8 * Pow(-2.0, -1))": -2,
        "Max(a, -9)": -6,
        "sizeof(int64_t) + sizeof(uint8_t)": 9,
        "GetBlockIdx() - GetBlockNum()": -1,
        "g_coreType == AIV": 1,
        "MIX + 10 * AIC + 100 * AIV": 210,
        "ONE_REPEAT_BYTE_SIZE + VECTOR_REG_WIDTH": 512,
    }
    assert dict(zip(cases, values_of(list(cases), statements), strict=True)) == cases


def test_a_float_is_rounded_at_each_step_and_a_double_is_not():
    statements = "float big = 16777216.0f; float zero = 0; float unset;"
    cases = {"big + 1 - big": 0, "big + 1.0 - big": 1, "0.1f == 0.1": 0, "-1 / zero": -np.inf, "1e1f / 4 - 1": 1.5}
    cases |= {"0 - big / big": -1, "1 / (big / big + 1)": 0.5, "(half)2049": 2048, "unset != unset": 1}
    assert dict(zip(cases, values_of(list(cases), statements, np.float32), strict=True)) == cases


def test_arrays_and_structs_are_set_item_by_item():
    statements = "int row[] = {1, 2, 3}; row[2] = 7; row[0] += 4; Sizes s; s.n = 9; uint32_t cut[] = {2.9f, -1};"
    assert values_of(["row[0]", "row[1]", "row[2]", "s.n", "cut[0]", "cut[1]"], statements) == [
        5,
        2,
        7,
        9,
        2,
        2**32 - 1,
    ]


def test_a_pointer_moves_by_its_own_elements():
    x = np.arange(16, dtype=np.int32)
    moves = {"p + 3": 7, "2 + p": 6, "p - 3": 1, "p + 0": 4, "(int32_t*)((uint8_t*)p + 8)": 6, "(p + 5) - n": 7}
    body = "int32_t *p = (int32_t*)x_address + 4; int n = 2; GlobalTensor<int32_t> at;" + "".join(
        f"at.SetGlobalBuffer({move}); out.SetValue({n}, at.GetValue(0));" for n, move in enumerate(moves)
    )
    assert in_gm(body, {"x": x}, x[: len(moves)]).tolist() == list(moves.values())


@pytest.mark.parametrize(
    "statement",
    [
        "int row[] = {1}; int x = row[1];",
        "int row[] = {1}; row[1] = 2;",
        "int row[] = {1}; int x = row[0.0f];",
        "int n = 1; int x = n[0];",
        "float x = 2.0f % 2;",
        "auto p = out_address * 2;",
        "auto p = 2 - out_address;",
        "int x = 1 % 0;",
        "int x = Mod(1, 0);",
        "float x = Rational(1, 0);",
        "float x = Pow(0.0, -1);",
        "float x = Pow(-2.0, 0.5);",
        "int x = Floor(1, 2);",
        "LocalTensor<int4b_t> x;",
        "LocalTensor<Unknown> x;",
        "TBuf<TPosition::VECCALC> b; b.Get<float>();",
        "LocalTensor<float> x; x.SetValue(0, 1);",
        "int x = out.GetSize();",
    ],
)
def test_what_has_no_meaning_stops_the_run_at_its_line(statement):
    with pytest.raises(CodeError) as raised:
        values_of(["1"], f"\n{statement}")
    assert raised.value.line == 3


@pytest.mark.parametrize(
    ("moved", "start"), [("p + 0", 8), ("p + (-1)", 7), ("p - (-1)", 9), ("p - 3", 5), ("2 + p", 10)]
)
def test_a_pointer_moves_by_whole_elements(moved, start):
    body = f"auto p = (__gm__ float*)a.GetPhyAddr() + 8; GlobalTensor<float> g; g.SetGlobalBuffer({moved});"
    values = np.arange(16, dtype=np.float32)
    assert in_gm(f"{body} out.SetValue(0, g.GetValue(0));", {"a": values}, np.zeros(1, np.float32))[0] == start
