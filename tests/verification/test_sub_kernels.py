"""The C++ of a kernel of two sub-graphs: an RMS norm of an RMS norm, joined the way the compiler's source does it."""

import re

import pytest

from tests.pytorch_folders import edit, fault, reason, verdict
from tests.support import DATA

ONE = DATA / "kernels" / "rms_norm_2201"
FUSED = """
both = ascir.FusedGraph('both')
graph0 = ascir.ops.AscBackend('graph0', graph0_hint, both)
graph1 = ascir.ops.AscBackend('graph1', graph1_hint, both)
input0 = ascir.ops.Data('input0', both)
input0.attr.ir_attr.index = 0
input1 = ascir.ops.Data('input1', both)
input1.attr.ir_attr.index = 1
graph0.x = [input0, input1]
graph1.x = [graph0.y[0], input1]
output0 = ascir.ops.Output('output0', both)
output0.attr.ir_attr.index = 0
output0.x = [graph1.y[0]]
"""
ROOT = """
BEGIN_TILING_DATA_DEF_T(AutofuseTilingData)
  TILING_DATA_FIELD_DEF_T(uint32_t, block_dim);
  TILING_DATA_FIELD_DEF_T(uint32_t, workspace2);
  TILING_DATA_FIELD_DEF_T(uint32_t, graph0_tiling_key);
  TILING_DATA_FIELD_DEF_T(uint32_t, graph1_tiling_key);
  TILING_DATA_FIELD_DEF_T_STRUCT(AscGraph0ScheduleResult0G0TilingData, graph0_result0_g0_tiling_data);
  TILING_DATA_FIELD_DEF_T_STRUCT(AscGraph1ScheduleResult0G0TilingData, graph1_result0_g0_tiling_data);
END_TILING_DATA_DEF_T;
"""
ENTRY = """
extern "C" __global__ __aicore__ void both(GM_ADDR x, GM_ADDR w, GM_ADDR y, GM_ADDR workspace, AutofuseTilingData t) {
  if (t.graph0_tiling_key == 0) {
    graph0_hint_0_b0_y0_s0_g0_c0(w, x, workspace, t.workspace2, &t.graph0_result0_g0_tiling_data);
  }
  if (t.graph1_tiling_key == 0) {
    graph1_hint_0_b0_y0_s0_g0_c0(w, y, workspace, t.workspace2, &t.graph1_result0_g0_tiling_data);
  }
}
"""


def part(text, pattern):
    return re.search(pattern, text, re.DOTALL)[0]


@pytest.fixture
def twice(tmp_path):
    script, code = ((ONE / name).read_text() for name in ("asc_graph.py", "asc_kernel.py"))
    graph = part(script, r"graph_hint = ascir.*infer_dtypes\(\)\n")
    graphs = "".join(graph.replace("graph_hint", f"graph{n}_hint") for n in (0, 1))
    (tmp_path / "asc_graph.py").write_text(f"from autofuse.pyautofuse import ascir\n{graphs}{FUSED}")
    struct = part(code, r"\nBEGIN_TILING_DATA_DEF_T\(Autofuse.*?END_TILING_DATA_DEF_T;")
    function, structs, functions = part(code, r"inline __aicore__ void graph_hint.*?\n}\n"), "", ""
    for n, handed in enumerate(["graph_hint_output", "graph_hint_data"]):
        name = f"AscGraph{n}ScheduleResult0G0TilingData"
        own = function.replace(f"GM_ADDR {handed}, ", "").replace(f"{handed})", "workspace)")
        functions += own.replace("const AutofuseTilingData", f"uint32_t workspace2, const {name}")
        functions = functions.replace("graph_hint", f"graph{n}_hint")
        structs += struct.replace("AutofuseTilingData", name)
    code = code.replace(struct, structs + ROOT).replace(part(code, r"inline __aicore__.*}\n"), functions + ENTRY)
    (tmp_path / "asc_kernel.py").write_text(code)
    return tmp_path


def test_both_sub_kernels_run_as_one_launch(twice):
    kernel = verdict(twice)
    assert (kernel["verdict"], kernel["levels"][-1], kernel["candidates_run"]) == ("agrees", "kernel", 2), kernel


@pytest.mark.parametrize("number", [0, 1])
def test_a_wrong_call_in_either_is_found(twice, number):
    pieces = re.split(r"(Mul\(local_17)", (twice / "asc_kernel.py").read_text())
    pieces[2 * number + 1] = "Add(local_17"
    (twice / "asc_kernel.py").write_text("".join(pieces))
    assert fault(twice)["level"] == "kernel"


def test_a_sub_kernel_that_the_entry_never_calls_is_no_pass(twice):
    edit(twice / "asc_kernel.py", ("graph1_hint_0_b0_y0_s0_g0_c0(w, y,", "// (w, y,"))
    assert "the entry never calls" in reason(twice)
