"""The forms that a kernel's C++ has in other releases and flavours. Each is a real kernel, rewritten."""

import re
import shutil

import pytest

import ascir_dump
from tests.layouts import LAYOUTS, laid_out, outcome
from tests.support import DATA, only, run
from tests.verification.test_generated import RESET, SOURCES, verdict

INITIALIZER = "AutofuseTilingData{{\n  .block_dim = 7,\n  .tiling_key = 1,\n  .a0t_size = 2,\n  .a0Tb_size = {}\n}}"


@pytest.fixture
def rewritten(tmp_path):
    def rewrite(name, *changes):
        """Copies a sample, and replaces each pattern in all its C++. Each must be found."""
        folder = shutil.copytree(SOURCES[name], tmp_path / name)
        files = [*folder.glob("*kernel.*"), *folder.glob("*.h")]
        for pattern, new in changes:
            assert any(re.search(pattern, file.read_text()) for file in files), pattern
            for file in files:
                file.write_text(re.sub(pattern, new, file.read_text()))
        return folder

    return rewrite


def agreeing_candidates(folder):
    kernel = verdict(folder)
    assert (kernel.verdict, kernel.levels[-1]) == ("agrees", "kernel"), kernel
    return kernel.candidates_run


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["argmax", "all_static", "clip"])
def test_the_layout_changes_no_verdict(name, layout, tmp_path):
    changed = laid_out(SOURCES[name], layout, tmp_path / name)
    assert outcome(ascir_dump.verify(changed)) == outcome(ascir_dump.verify(SOURCES[name]))


def test_keys_are_positions_after_a_candidate_is_dropped(rewritten):
    assert agreeing_candidates(rewritten("rms", ("_g0_c1", "_g0_c4"), ("_g0_c0", "_g0_c2"))) == 2


def test_keys_are_positions_after_a_result_is_dropped(rewritten):
    folder = rewritten("cat_dyn", ("_s1_g", "_s3_g"))
    assert agreeing_candidates(folder) == 5
    assert "generated C++ of S3G0C1" in run("run", folder, "--stage", "S3G0C1", "--generated").out


def test_the_entry_tells_which_key_is_whose(rewritten):
    data = f"constexpr AutofuseTilingData t = {INITIALIZER.format(1)};"
    swapped = (r"tiling_key == ([01])", lambda key: f"tiling_key == {1 - int(key[1])}")
    folder = rewritten("rms", swapped, (r", AutofuseTilingData t\) \{", f") {{\n{data}"))
    assert agreeing_candidates(folder) == 2
    [launch] = run("tiling", folder, "--json").json["launches"]
    assert [candidate["id"] for candidate in launch["candidates"] if candidate["chosen"]] == ["S0G0C0"]


@pytest.mark.parametrize("key", ["graph0_tiling_key", "tiling_key"])
def test_a_constant_key_that_leads_nowhere_is_a_gap(rewritten, key):
    kernel = verdict(rewritten("all_static", (f" {key} = 0;", f" {key} = 5;")))
    assert (kernel.verdict, "constant tiling data" in kernel.unverified[0].reason) == ("unverified", True)


@pytest.mark.parametrize("name", ["rms", "cat_dyn"])
def test_a_key_that_no_host_sets_is_a_gap(rewritten, name):
    kernel = verdict(rewritten(name, ("tiling_key == 1", "tiling_key == 7")))
    assert (kernel.verdict, "for key 7" in kernel.unverified[0].reason) == ("unverified", True)


@pytest.mark.parametrize(
    "rest", [") {\n  const AutofuseTilingData t;", ", AutofuseTilingData param) {\n  AutofuseTilingData t;"]
)
def test_the_entry_of_a_static_inductor_kernel(rewritten, rest):
    assert agreeing_candidates(rewritten("rms", (r", AutofuseTilingData t\) \{", rest))) == 2


@pytest.mark.parametrize(
    ("second", "status"), [(INITIALIZER.format(2), 0), (INITIALIZER.format("1, .q0_size = 32"), 1)]
)
def test_each_tiling_that_pytorch_has_built_is_run(rewritten, second, status):
    folder = rewritten("rms")
    (folder / "asc_tiling.py").write_text("host_impl = ''")
    script = (folder / "asc_kernel.py").rename(folder.parent / "gone").read_text()
    for key, tiling in (("a", INITIALIZER.format(1)), ("b", second)):
        (folder / f"asc_kernel_{key * 32}.py").write_text(f"{script}\ntiling_repr = {tiling!r}\n")
    document = ascir_dump.verify(folder)
    assert (document.status, document.skipped, document.kernels[0].candidates_run) == (status, [], 2)
    assert [fault.generated.in_real_launch for fault in document.kernels[0].faults] == [True] * status
    assert len(run("tiling", folder, "--json").json["launches"]) == 2


def test_a_dispatch_through_packed_functions(rewritten):
    folder = rewritten("cat_dyn")
    code = only(folder, "*.cpp")
    before, head, rest = re.split(r'(extern "C" __global__ .*\n)', code.read_text())
    dispatch = re.search(r"(?s)    if \(MatchTiling.*?\n    }\n(?=  })", rest)[0]
    parameters = head[head.index("(") :].replace("AutofuseTilingData t) {\n", "const AutofuseTilingData& t)")
    packed = f'extern "C" __aicore__ void packed_functions_820000000{parameters}'
    call = "packed_functions_820000000({});\n".format(", ".join(re.findall(r"(\w+)[,)]", parameters)))
    defined = f"{packed};\n#if TILING_KEY_VAR == 20000000\n{packed}{{\n{dispatch}}}\n#endif\n"
    code.write_text(before + defined + head + rest.replace(dispatch, call))
    assert agreeing_candidates(folder) == 5


def test_release_8_5_has_no_ids_no_workspace_fields_and_scratch_of_its_own(rewritten):
    scratch = r"TBuf<TPosition::VECCALC> tmp_tbuf_\1;\n// tpipe.InitBuffer(tmp_tbuf_\1, Max(8192, 8 * 1030));\n"
    scratch += r"tpipe.InitBuffer(tmp_tbuf_\1, t->tmp_tbuf_\1_size);\nLocalTensor<uint8_t> tmp_buf_\1 = tmp_tbuf_\1"
    folder = rewritten(
        "all_static",
        (r"_s(\d)_g(\d)_c0", r"_\1\2_nil"),
        (r"uint32_t workspace2, |t\.workspace2, ", ""),
        (r"LocalTensor<uint8_t> tmp_buf_(\d) = b\d", scratch),
    )
    (folder / "autofuse_tiling_data.h").unlink()
    assert agreeing_candidates(folder) == 3


@pytest.mark.parametrize(("read_at", "status"), [("workspace2", 0), ("workspace2 + 64", 1)])
def test_the_later_entry_and_workspace_offsets(rewritten, read_at, status):
    addresses = iter(["workspace2", "workspace2", read_at])
    folder = rewritten(
        "all_static",
        (r"\*\)workspace\);", lambda _: f"*)((__gm__ uint8_t*)(workspace) + ({next(addresses)})));"),
        ("uint32_t workspace2", "uint64_t workspace2"),
        ("  REGISTER_TILING", "  if (g_coreType == AIC) { return; }\n  REGISTER_TILING"),
        ("  TPipe tpipe;", "  global_2.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);\n  TPipe tpipe;"),
    )
    assert ascir_dump.verify(folder).status == status


def test_a_last_candidate_that_cannot_fit_has_no_final_dump_to_miss():
    assert verdict(DATA / "dropped_last").verdict == "agrees"


def test_the_cpp_tells_whether_a_last_final_dump_is_missing(rewritten):
    folder = rewritten("argmax", (re.escape(RESET[0]), RESET[1]))
    only(folder, "*S1G0C0*").unlink()
    assert "is missing" in verdict(folder).unverified[0].reason
    code = only(folder, "*.cpp")
    without = r"(?s)inline __aicore__ void \w+_s1_g0_c0\(.*?\n}\n|\w+_s1_g0_c0\(.*?;"
    code.write_text(re.sub(without, "", code.read_text()))
    assert agreeing_candidates(folder) == 1


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("(  const uint32_t q0_size = 768;)", r"#ifdef DEBUG\n\1\n#endif", "whether '#ifdef DEBUG' holds"),
        ("q0_size = 768;", "q0_size = 768 / 2;", "no plain number"),
        ("q0_size = 768;", "q0_size = 768", "header cannot be used"),
        (r"\n\n(BEGIN_TILING_DATA_DEF_T)", r" \1", "has no beginning"),
        (r'(?s)(extern "C" __global__ __aicore__ void \w+)(.*)', r"\1\2\1_old\2", "several entry functions"),
        (r"(?s)(using namespace AscendC;)(.*?)const (\w+ z0_axis_size = 6;)", r"\1 constexpr \3\2", "z0_axis_size is"),
    ],
    ids=range(6),
)
def test_an_edit_that_we_cannot_follow_is_a_gap(rewritten, old, new, reason):
    kernel = verdict(rewritten("all_static", (old, new)))
    assert kernel.verdict == "unverified"
    assert reason in " ".join(entry.reason for entry in kernel.unverified)


def test_an_old_formula_in_a_comment_and_a_const_on_the_right_change_nothing(rewritten):
    old_formula = (r"  // const uint32_t q0_size", r"  // const uint32_t q0_size = 32;\n\g<0>")
    assert agreeing_candidates(rewritten("cat_dyn", old_formula, (r"(?m)(^ *|, )const (\w+) ", r"\1\2 const "))) == 5
