"""The entry, tiling data, and cores."""

import numpy as np
import pytest

from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.launch import CodeLaunch
from ascir_dump.engines.cpp.runner import choose_tilings
from ascir_dump.engines.memory import Port
from ascir_dump.engines.runner import Budget
from ascir_dump.model.chips import CHIPS
from ascir_dump.readers.cpp.source import KernelSource, constant_tiling, read_kernel
from tests.engines.cpp.snippets import kernel_text, launch, numbers
from tests.support import DATA

BODY = """\
  const int64_t z0_loop_size = t->s0;
  const int64_t z0t_axis_size = t->z0t_size;
  const int z0t_tail_size = z0_loop_size % z0t_axis_size;
  const int64_t z0T_axis_size = z0_loop_size / z0t_axis_size;
  const int64_t z0T_loop_size = z0T_axis_size + (z0t_tail_size > 0);
  const int64_t z0Tb_axis_size = t->z0Tb_size;
  const int z0Tb_tail_size = z0T_loop_size % z0Tb_axis_size;
  const int64_t z0TB_axis_size = z0T_loop_size / z0Tb_axis_size;
  const int64_t z0TB_loop_size = z0TB_axis_size + (z0Tb_tail_size > 0);
  int block_dim = GetBlockIdx();
  const int z0TB = block_dim % z0TB_loop_size;
  // const uint32_t b0_size = KernelUtils::Max(t->z0t_size * sizeof(float));
  TBuf<TPosition::VECCALC> b0;
  tpipe.InitBuffer(b0, t->b0_size);
  LocalTensor<float> local_1 = b0.Get<float>();
  int64_t trips = z0TB < z0TB_axis_size ? z0Tb_axis_size : z0Tb_tail_size;
  for (int z0Tb = 0; z0Tb < trips; z0Tb++) {
    int z0T = z0TB * t->z0Tb_size + z0Tb;
    int64_t length = z0T < z0T_axis_size ? z0t_axis_size : z0t_tail_size;
    DataCopyPadExtend(local_1, global_0[z0T * z0t_axis_size], 1, length, 0, 0);
    Abs(local_1, local_1, length);
    DataCopyPadExtend(global_1[z0T * z0t_axis_size], local_1, 1, length, 0, 0);
  }"""
X = numbers(1000)
TENSORS = {"global_0": X}, {"global_1": X}
TEXT = kernel_text(BODY, *TENSORS)
SIZES = {"s0": X.size, "z0t_size": 30, "z0Tb_size": 3}
OUT = Port("out", 0)


def tiling(style, **given):
    code = KernelCode(KernelSource("", TEXT))
    [found] = choose_tilings(code, {code.source.candidates[0]: {}}, given, style).values()
    return found


def test_buffers_and_cores_follow_from_the_text():
    found = tiling("whole", **SIZES)
    assert (found.fields["b0_size"], found.ub_bytes, found.cores) == (128, 128, 12)
    assert [(split.field, split.length, split.is_block) for split in found.splits] == [
        ("z0t_size", 1000, False),
        ("z0Tb_size", 34, True),
    ]


def test_scratch_is_never_less_than_the_host_gives():
    text = TEXT.replace("  int64_t trips", "  LocalTensor<uint8_t> tmp_buf_0 = b0.Get<uint8_t>();\n  int64_t trips")
    code = KernelCode(KernelSource("", text))
    assert code.builder(code.source.candidates[0]).tiling(SIZES, None).ub_bytes == 8192


@pytest.mark.parametrize("style", ["tails", "whole", "aligned", "ones"])
@pytest.mark.parametrize("size", [1, 2, 37, 10**6, 10**9])
def test_chosen_tilings_are_legal(style, size):
    found = tiling(style, s0=size)
    assert all(1 <= found.fields[split.field] <= split.length for split in found.splits)
    assert found.ub_bytes <= CHIPS["2201"].ub_bytes
    assert found.cores <= CHIPS["2201"].cores


def test_tails_have_short_ends_and_several_trips_on_several_cores():
    found = tiling("tails", s0=37)
    assert 37 % found.chosen["z0t_size"]
    assert found.chosen["z0Tb_size"] >= 3
    assert found.cores >= 2


@pytest.mark.parametrize(("change", "in_step"), [("Abs(", True), ("if (z0T != 7) Abs(", False)])
def test_cores_in_step_give_what_they_give_one_by_one(change, in_step, monkeypatch):
    outcomes, run_in_step = [], CodeLaunch.run_in_step
    monkeypatch.setattr(CodeLaunch, "run_in_step", lambda *given: outcomes.append(run_in_step(*given)) or outcomes[-1])
    together, apart = (launch(TEXT.replace("Abs(", change), *TENSORS, SIZES, in_step=flag) for flag in (True, False))
    assert outcomes == [in_step]
    np.testing.assert_array_equal(together.cells[OUT].values, apart.cells[OUT].values)
    assert (together.cells[OUT].values == abs(X)).all() == in_step


def test_cores_at_unequal_distances_are_not_run_in_step():
    text = TEXT.replace("global_0[z0T * z0t_axis_size]", "global_0[z0T * z0t_axis_size - z0TB / 5]")
    together, apart = (launch(text, *TENSORS, SIZES, in_step=flag).cells[OUT].values for flag in (True, False))
    np.testing.assert_array_equal(together, apart)


def test_a_sample_has_the_first_second_and_last_core():
    run = launch(TEXT, *TENSORS, SIZES, budget=Budget(of_one_core=1000))
    assert run.sampled
    assert list(run.cells[OUT].addresses) == [*range(180), *range(990, 1000)]
    assert not launch(TEXT, *TENSORS, SIZES, budget=Budget(1000, 10_000)).sampled


def test_many_tensors_come_as_two_lists():
    text = TEXT.replace("k(GM_ADDR global_0_address, GM_ADDR global_1_address,", "k(GM_ADDR inputs, GM_ADDR outputs,")
    lists = "ListTensorDesc ins((__gm__ void *)inputs);\n  ListTensorDesc outs((__gm__ void *)outputs);\n"
    call = "k_s0_g0_c0(ins.GetDataPtr<__gm__ uint8_t>(0), outs.GetDataPtr<__gm__ uint8_t>(0),"
    text = text.replace("k_s0_g0_c0(global_0_address, global_1_address,", f"{lists}  {call}")
    np.testing.assert_array_equal(launch(text, *TENSORS, SIZES).cells[OUT].values, abs(X))


def test_constant_tiling_data_names_its_winner():
    source = read_kernel(str(DATA / "kernels" / "all_static" / "all_f32_6x30_op_kernel.cpp"))
    winners, workspaces = constant_tiling(source)
    assert [(c.id, fields["z1t_size"], fields["q0_size"]) for c, fields in winners.items()] == [("S0G0C0", 30, 768)]
    assert workspaces == {"workspace2": 0}


def test_workspace_tensors_at_offsets_do_not_overlap():
    body = "".join(
        f"GlobalTensor<float> w{n}; w{n}.SetGlobalBuffer((float*)((uint8_t*)(workspace) + (workspace{n})));"
        f"w{n}.SetValue(0, {n});"
        for n in (1, 2)
    )
    text = kernel_text(f"{body} global_1.SetValue(0, w1.GetValue(0));", *TENSORS)
    text = text.replace("workspace, const", "workspace, uint64_t workspace1, uint64_t workspace2, const")
    text = text.replace("workspace, &t", "workspace, t.workspace1, t.workspace2, &t")
    assert list(launch(text, *TENSORS).cells[OUT].values) == [1]


def test_the_entry_tells_which_calls_a_barrier_follows():
    source = read_kernel(str(DATA / "kernels" / "all_static" / "all_f32_6x30_op_kernel.cpp"))
    assert [c.id for c, routes in source.routes.items() if routes[0].barrier_follows] == ["S1G0C0"]
