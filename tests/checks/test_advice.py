"""For a kernel from PyTorch, the way out is an edit of the model."""

import pytest

from ascir_dump.failures.cures import TO_TORCH_NPU, Cure
from tests.scripts import script
from tests.support import copied, only, run

CENTRED = "l = Load(x); m = Mean(l) [6,1]; w = Broadcast(m) @ab; s = Sub(l, w)"


def help_for(tmp_path, text, folder="."):
    (path := tmp_path / folder / "kernel").mkdir(parents=True)
    (path / "asc_graph.py").write_text(text)
    (path.parent / "fx_graph_transformed.py").write_text("")
    return run("check", tmp_path, "--arch", "2201", "--json").json["findings"][0]["help"]


@pytest.mark.parametrize(
    ("nodes", "cure"),
    [
        ("l = Load(x); c = Cast(l) :u8", Cure.COMPARE),
        ("l = Load(x); f = Floor(l)", Cure.FLOOR),
        ("l = Load(x); k = Load(y) :f16; m = Mul(l, k)", Cure.FLOAT),
        ("l = Load(x); c = Cos(l)", Cure.LEAVE_OUT),
        (
            "l = Load(x); s = Store(l); o = Output(s); e = Exp(l); t = Store(e); p = Output(s); f = Abs(e)",
            Cure.COMPUTE_ONCE,
        ),
    ],
)
def test_each_refusal_has_its_cure(nodes, cure, tmp_path):
    assert help_for(tmp_path, script(nodes)).endswith(cure.value)


@pytest.mark.parametrize(
    ("folder", "cures"),
    [
        ("model__0_forward_1.0", [Cure.BREAK]),
        ("model__0_backward_3.1", [Cure.SMALL_KERNELS]),
        (".", [Cure.BREAK, Cure.SMALL_KERNELS]),
    ],
)
def test_a_long_row_is_parted_as_its_graph_allows(folder, cures, tmp_path):
    help = help_for(tmp_path, script(CENTRED, "a=6 b=20000"), folder)
    assert [cure for cure in Cure if cure.value in help] == cures


def test_a_graph_that_is_not_from_pytorch_keeps_the_remedy_of_its_rule(tmp_path):
    assert help_for(tmp_path, script(CENTRED, "a=6 b=20000", "bare")).startswith("end the kernel at the reduce")


def test_a_wrong_number_has_its_cure_and_is_not_put_down_to_the_model(tmp_path):
    folder = copied("pytorch", tmp_path / "debug")
    path = only(folder, "**/autofused_add_copy__div_*/asc_graph.py")
    path.write_text(path.read_text().replace("ops.Mul(", "ops.Add("))
    helps = [fault["help"] for own in run("verify", folder, "--json").json["kernels"] for fault in own["faults"]]
    assert helps == [f"{TO_TORCH_NPU}. Until then, {cure.value}" for cure in (Cure.LEAVE_OUT, Cure.COMPARE)]
    assert helps[0] in run("verify", folder).out
