import numpy as np
import pytest

from ascir_dump.errors import CodeError, KernelFaultError
from tests.engines.cpp.snippets import in_gm, in_ub, kernel_text, launch, numbers

X = numbers(64)
QUEUE = "TQue<TPosition::VECIN, 1> q; tpipe.InitBuffer(q, 2, 64); LocalTensor<float> a = q.AllocTensor<float>();"


def out_of(body, size=16):
    return in_gm(f"{QUEUE}\n{body}", {"x": X}, np.zeros(size, np.float32))


def test_slots_come_round_in_turn_with_their_contents():
    body = """DataCopyPadExtend(a, x, 1, 8, 0, 0); q.FreeTensor(a);
        a = q.AllocTensor<float>(); DataCopyPadExtend(a, x[8], 1, 8, 0, 0); q.FreeTensor(a);
        a = q.AllocTensor<float>(); DataCopyPadExtend(out, a, 1, 8, 0, 0);"""
    np.testing.assert_array_equal(out_of(body, 8), X[:8])


def test_a_queue_is_first_in_first_out():
    body = """LocalTensor<float> b = q.AllocTensor<float>();
        Duplicate(a, 1.0f, 8); Duplicate(b, 2.0f, 8); q.EnQue(a); q.EnQue(b);
        b = q.DeQue<float>(); DataCopyPadExtend(out, b, 1, 8, 0, 0);"""
    assert set(out_of(body, 8)) == {1}


@pytest.mark.parametrize(
    "before",
    [
        "",
        "DataCopyPadExtend(a, x, 1, 8, 0, 0); q.FreeTensor(a);",
        "Duplicate(a, 1.0f, 8); DataCopyPadExtend(a, x, 1, 7, 0, 0);",
    ],
    ids=["never written", "freed", "the padding of a load"],
)
def test_junk_is_nan(before):
    assert np.isnan(out_of(f"{before} DataCopyPadExtend(out, a, 1, 8, 0, 0);", 8)[7])


def test_scratch_does_not_keep_a_tensor():
    body = "LocalTensor<float> kept = tmp_buf_0.ReinterpretCast<float>(); Duplicate(kept, 1.0f, 8);"
    left = in_ub(f"{body} Tanh(y, y, tmp_buf_0, 8); DataCopy(y, kept, 8);", y=X[:8])
    assert np.isnan(left["y"]).all()


def test_a_read_may_leave_its_slot_and_a_write_may_not():
    with pytest.raises(KernelFaultError, match="writes 32 B beyond the end of its 64 B of q"):
        out_of("Duplicate(a, 3.0f, 24);")
    assert np.isnan(out_of("Abs(a, a[4096], 16); DataCopyPadExtend(out, a, 1, 16, 0, 0);")).all()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("a = q.AllocTensor<float>(); a = q.AllocTensor<float>();", "no free slot in q, which has 2"),
        ("q.EnQue(a); a = q.DeQue<float>(); a = q.DeQue<float>();", "q, which is empty"),
        ("Duplicate(a, 1.0f, 25);", "writes 36 B beyond the end of its 64 B of q"),
        ("Duplicate(a, 1.0f, -1);", "beyond the end"),
        ("Abs(a, a[1], 4);", "reads at byte 4 of q, which is not 32-byte aligned"),
        ("Abs(a[-8], a, 4);", "writes 32 B before the start"),
        ("DataCopyPadExtend(a, x[57], 1, 8, 0, 0);", "reads element 64 of in0, which has 64"),
        ("DataCopyPadExtend(a, x[-1], 1, 8, 0, 0);", "reads element -1 of in0"),
        ("DataCopyPadExtend(a, x, 2, 8, 0 - 1, 0);", "of in0, which has 64"),
        ("DataCopyPadExtend(out[9], a, 1, 8, 0, 0);", "writes element 16 of out0, which has 16"),
        ("DataCopyPadExtend(x, a, 1, 8, 0, 0);", "writes to in0, which is an input"),
        ("LocalTensor<float> b; Abs(a, b, 8);", "has been given no memory"),
        ("GlobalTensor<half> h; h.SetGlobalBuffer((half*)x_address); h.GetValue(0);", "reads in0 as f16"),
        (
            "GlobalTensor<float> w; w.SetGlobalBuffer((float*)workspace); w.GetValue(0);",
            "of the workspace, which has 0",
        ),
        ("TQue<TPosition::VECOUT, 1> p; tpipe.InitBuffer(p, 1, 32); p.FreeTensor(a);", "frees a slot of q in p"),
    ],
)
def test_faults(body, words):
    with pytest.raises(KernelFaultError) as raised:
        out_of(body)
    assert words in str(raised.value)
    assert raised.value.line == 3


def test_a_huge_buffer_is_refused_and_is_no_fault():
    with pytest.raises(CodeError, match="no UB has room") as raised:
        out_of("tpipe.InitBuffer(q, 2, 4000000000);")
    assert not isinstance(raised.value, KernelFaultError)


@pytest.mark.parametrize(
    ("reuse", "loads_again", "warned"), [("true", False, True), ("true", True, False), ("false", False, False)]
)
def test_an_operand_that_a_reduce_may_have_damaged(reuse, loads_again, warned):
    load = "DataCopyPadExtend(a, x, 1, 8, 0, 0);"
    body = f"""{QUEUE} {load} uint32_t shape[] = {{1, 8}};
        ReduceSum<float, AscendC::Pattern::Reduce::AR, {reuse}>(a[8], a, shape, true); {load if loads_again else ""}
        DataCopyPadExtend(out, a, 1, 8, 0, 0);"""
    tensors = {"x": X}, {"out": X[:8]}
    warnings = launch(kernel_text(body, *tensors), *tensors).warnings
    assert warnings == ({4: "reads again what the reduce at line 3 may have used as scratch"} if warned else {})
