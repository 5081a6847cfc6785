import pytest

from ascir_dump.compiles.pytorch.folder import ModelFolder
from ascir_dump.errors import InputError
from ascir_dump.readers.cpp.source import KernelSource, read_kernel
from tests.support import DATA, EXAMPLES

SCRIPT = (EXAMPLES / "rms_norm_kernel" / "asc_kernel.py").read_text()
CAT = (DATA / "kernels" / "cat_dyn" / "cat_dyn_op_kernel.cpp").read_text()
LIBRARY = """template <typename T, int N = sizeof(T)>
inline __aicore__ void Helper_{0}(const LocalTensor<T> &dst, uint32_t count) {{
  while (count-- > 0) {{ switch (N) {{ default: break; }} }}
}}
inline __aicore__ void plain_{0}(GM_ADDR x) {{
}}
constexpr uint32_t kLimit{0} = 255;
"""


def with_library(text):
    filler = "".join(LIBRARY.format(number) for number in range(300))
    return text.replace("\ninline ", f"\n{filler}inline ")


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return read_kernel(str(tmp_path / name))


@pytest.mark.parametrize("change", [str, with_library, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("name", "text", "candidates"), [("asc_kernel.py", SCRIPT, 2), ("kernel.cpp", CAT, 5)], ids="ab"
)
def test_functions_are_found_at_the_lines_of_the_file(tmp_path, name, text, candidates, change):
    source = read(tmp_path, name, text := change(text))
    lines = text.splitlines()
    assert (len(source.candidates), source.arch, source.unusable) == (candidates, "3510", None)
    for function in source.functions:
        assert lines[function.line - 1 : function.last_line] == function.text.split("\n")
        assert source.text_at(function.line + 2) == lines[function.line + 1].strip()


def test_an_output_code_holds_many_kernels_and_a_stub_is_none(tmp_path):
    header = "BEGIN_TILING_DATA_DEF_T(AutofuseTilingData)\n  const uint32_t n = 4;\nEND_TILING_DATA_DEF_T;"
    parts = [("a", "tiling_def", header), ("a", "device_impl", CAT), ("b", "device_impl", '"[STUB]Launch"')]
    parts += [
        ("d", "device_impl", "// cpu stub of d"),
        ("c", "device_impl", CAT.replace("void cat_dyn(", "void other(")),
    ]
    text = "".join(f"{name}_artifacts['{field}'] = r'''\n{string}\n'''\n" for name, field, string in parts)
    (tmp_path / "output_code.py").write_text(text + "def call(args):\n    return ()\n")
    first, second = filter(None, map(ModelFolder(str(tmp_path)).code_of, "abcde"))
    assert (first.name, list(first.header["AutofuseTilingData"]), second.name, second.header) == ("a", ["n"], "c", {})
    assert text.split("\n")[second.entry.line - 1].startswith('extern "C" __global__ __aicore__ void other(')


@pytest.mark.parametrize("form", ['device_impl = \\\n r"""{}"""', "device_impl = (\n    '''{}'''\n)"])
def test_lines_stay_those_of_the_file_in_any_spelling_of_the_string(tmp_path, form):
    text = form.format('#define TWO \\\n 2\nconst char *s = "\\n\\n\\n }";\n' + CAT)
    source = read(tmp_path, "asc_kernel.py", text)
    assert len(source.candidates) == 5
    assert text.split("\n")[source.entry.line - 1].startswith('extern "C" __global__')


def test_what_stands_in_a_comment_or_a_dead_branch_is_no_function():
    copies = f"/*\n{CAT}*/\n#if 0\n{CAT}#endif\n" + "".join(f"// {line}\n" for line in CAT.split("\n"))
    source = KernelSource("", copies + CAT + "// mat_mul_v3")
    assert (len(source.candidates), source.unusable) == (5, None)
    assert source.functions[0].line > copies.count("\n")


def test_a_statement_that_is_wrapped_is_shown_whole():
    source = KernelSource("", CAT.replace(", ", ",\n      "))
    assert [source.text_at(line) for line, _ in source.entry.statements if "cat_dyn_" in source.text_at(line)] == [
        line.strip() for line in CAT.split("\n") if line.startswith("      cat_dyn_")
    ]


def test_candidates_without_ids_in_their_names_go_by_struct_and_order():
    def ids(text):
        return [[[c.id for c in group] for group in groups] for groups in KernelSource("", text).results]

    assert ids(CAT) == ids(CAT.replace("_g0_c", "_general_").replace("_g1_c", "_other_"))
    assert ids(CAT)[1] == [["S1G0C0", "S1G0C1"], ["S1G1C0", "S1G1C1"]]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (CAT[: len(CAT) // 2], "no entry function"),
        ("", "no entry function"),
        (CAT + "mat_mul_v3<0>();", "MatMul"),
    ],
    ids=range(3),
)
def test_why_it_cannot_be_run(text, reason):
    assert reason in KernelSource("", text).unusable


def test_a_binary_file_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"kernel\.cpp: is binary"):
        read(tmp_path, "kernel.cpp", "\0")
