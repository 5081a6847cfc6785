"""Which text the device compiler would parse, and which it would refuse. The right answers are the C++ standard's."""

import ast

import pytest

from ascir_dump import InputError, limits
from ascir_dump.readers.cpp.source import KernelSource, constant_tiling
from ascir_dump.readers.cpp.tiling_data import read_initializer
from ascir_dump.readers.inductor.artifacts import Artifact, artifacts_in

ENTRY = 'extern "C" __global__ __aicore__ void k(AutofuseTilingData t) {{\n{}\n}}\n'


def candidate(name, body="", struct="AutofuseTilingData"):
    return f"inline __aicore__ void {name}(const {struct} *t) {{{body}}}\n"


def source(text):
    """Each line of one letter stands for a candidate of that name."""
    lines = (candidate(line) if len(line) == 1 else f"{line}\n" for line in text.split("|"))
    return KernelSource("", "".join(lines) + ENTRY.format(""))


@pytest.mark.parametrize(
    ("text", "live"),
    [
        ("#if 1|a|#else|b|#endif|c", "ac"),
        ("#if 0|a|#else|b|#endif|c", "bc"),
        ("#if (false)|a|#elif true|b|#elif 1|c|#else|d|#endif", "b"),
        ("#if 0|a|#elif 0|b|#else|c|#endif", "c"),
        ("#if 0|#if 1|a|#else|b|#endif|c|#else|d|#endif", "d"),
        ("#if 1|#if 0|a|#else|b|#endif|c|#else|d|#endif", "bc"),
        ("#if 1|#if 1|#if 0|a|#endif|b|#endif|#endif", "b"),
        ("#define X|#ifdef X|a|#else|b|#endif|#ifndef X|c|#endif", "a"),
        ("#define X 1|#undef X|#if defined(X)|a|#elif !defined X|b|#endif", "b"),
        ("#undef X|#if 0|#define X|#endif|#ifdef X|a|#endif|b", "b"),
        ("#ifndef GUARD|#define GUARD|a|#endif|b", "ab"),
        ("#if 1|#ifndef GUARD|#define GUARD|a|#endif|#endif", "a"),
        ("#ifdef UNKNOWN|int n;|#endif|a|#ifdef UNKNOWN|#endif", "a"),
        ("#ifdef UNKNOWN|int n;|#endif|#ifndef GUARD|#define GUARD|a|#endif", "a"),
        ("#if 0|#ifdef UNKNOWN|a|#endif|#endif|b", "b"),
        ("#if \\|  0|a|#endif|b", "b"),
        ("#endif|#else|a", "a"),
        ("char open = '{';|a|const char *text = \"}\";|b", "ab"),
    ],
)
def test_only_the_functions_of_live_branches_count_and_keep_their_lines(text, live):
    found = source(text)
    assert [(own.function.name, own.function.line) for own in found.candidates] == [
        (name, text.split("|").index(name) + 1) for name in live
    ]
    assert found.unusable is None


@pytest.mark.parametrize(
    "text",
    [
        "#ifdef X|a|#endif",
        "a|#ifndef X|#define Y|b|#endif",
        "#if 0|#elif X > 2|a|#endif",
        "#ifdef X|#ifndef Y|#define Y|#endif|a|#endif",
        "a|#if X",
    ],
)
def test_a_function_that_depends_on_the_build_cannot_be_run(text):
    assert "#if" in source(text).unusable


def test_an_entry_alone_cannot_be_run():
    assert source("int n;").unusable


def error_in(statement):
    text = "\n\n" + candidate("a", f"\n  int first = 1;\n  {statement}\n  int last = 2;\n") + ENTRY.format("")
    with pytest.raises(InputError) as raised:
        _ = KernelSource("", text).candidates[0].function.definition
    return raised.value.line, "can read" not in raised.value.message


@pytest.mark.parametrize(
    "statement",
    [
        "f(a, , b);",
        "f(, b);",
        "f(a, );",
        "int n = a + ;",
        "int n = a / / b;",
        "f(a., b);",
        "f(a, (float), b);",
        "f((half));",
        "int n = (int32_t);",
        "f(a;",
        "f(a));",
        "f(a[2);",
        "f(a) g(b);",
        "f(a) if (b) { g(); }",
    ],
)
def test_text_that_is_no_cpp_is_told_as_that_with_its_line(statement):
    assert error_in(statement) == (5, True)


@pytest.mark.parametrize(
    "statement",
    [
        "while (a) { f(); }",
        "for (;;) { f(); }",
        "for (int i = 0, j = 0; i < 2; i++) { f(); }",
        "auto f = [=]() { g(); };",
        "MACRO(a, , b);",
        "MACRO(a; b) f();",
        "f(a) MACRO;",
        "(*f)(a);",
        "int n = a[1, 2];",
        "auto [a, b] = pair;",
    ],
)
def test_cpp_that_the_generator_never_writes_is_not_called_wrong(statement):
    assert error_in(statement) == (5, False)


def test_keys_hold_in_the_branch_that_tests_them():
    names = [f"k_s{result}_g0_c{case}" for result in (0, 1) for case in (0, 1)]
    a, b, c, d = (f"{name}(&t);" for name in names)
    entry = f"""
    if (t.graph0_tiling_key == 3) {{ if (t.tiling_key == 5) {{ {a} }} else {{ {{ {b} }} }} }}
    else if (t.graph0_tiling_key == 2u) {{ if (t.other == 1) {{ {c} }} else if (t.tiling_key == 0) {{ {d} }} }}
    """
    found = KernelSource("", "".join(map(candidate, names)) + ENTRY.format(entry))
    assert list(found.keys.values()) == [(3, 5), (3, 1), (2, 0), (2, 0)]
    assert constant_tiling(found).winners == {}


def test_each_line_belongs_to_the_candidates_that_run_it():
    vector = "inline __aicore__ void VFCallOne(int n) {\n}\n"
    text = vector + candidate("a", "\n") + candidate("b", "\nVFCallOne(2);") + ENTRY.format("b(&t);\na(&t);")
    found = KernelSource("", text)
    owners = ["".join(own.function.name for own in found.owners(line)) for line in range(12)]
    assert owners == ["", "b", "b", "a", "a", "b", "b", "", "b", "a", "", ""]


def test_an_initializer_may_name_the_members_of_its_members():
    text = "AutofuseTilingData{.a.b.c = 1, .a.b.d = 2ull, .a.e = {.f = 3}, .g = 1 + 2}"
    assert read_initializer(text) == {"a": {"b": {"c": 1, "d": 2}, "e": {"f": 3}}, "g": None}


def test_blocks_may_be_nested_up_to_the_limit():
    def read(depth):
        text = candidate("a", "if (a) {" * depth + "}" * depth) + ENTRY.format("")
        return KernelSource("", text).candidates[0].function.definition

    assert read(limits.EXPR_DEPTH)
    with pytest.raises(InputError):
        read(limits.EXPR_DEPTH + 1)


@pytest.mark.parametrize("prefix", ["", "r"])
def test_cpp_in_a_python_string_with_escapes_keeps_its_first_letter_and_its_lines(prefix):
    cpp = 'int first;\nconst char *text = "\\n";\nint last;'
    text = f"\nk_artifacts['device_impl'] = {prefix}'''{cpp}'''\n"
    assert artifacts_in(ast.parse(text), text.split("\n"))["k"]["device_impl"] == Artifact(cpp, 2)
