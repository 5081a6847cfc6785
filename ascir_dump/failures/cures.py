"""The ways out of a fault: an edit of the model, an upgrade, or a report."""

from enum import Enum


class Cure(Enum):
    """An edit that a PyTorch user can make. All except FLOAT are tested on the real front end."""

    LEAVE_OUT = "move that line into a function with @torch.compiler.disable, so that it runs unfused"
    COMPARE = "write `x != 0` for `x.bool()`"
    FLOAT = "call `.float()` on the operands of that line, as in `h.float()`, and convert the result back"
    FLOOR = "`//` needs Floor, which this chip lacks: write `torch.floor(a / b)`, which stays unfused"
    BREAK = "put `torch._dynamo.graph_break()` after the sum, mean or max"
    SMALL_KERNELS = "for a backward graph, set `torch._inductor.config.max_fusion_size = 1`"
    COMPUTE_ONCE = "compute the value once, and use that tensor in both places"
    NO_CAT = "set TORCHINDUCTOR_ASCENDC_DEBUG=nocat, so that `torch.cat` stays unfused"
    NO_MATMUL = "set TORCHINDUCTOR_ASCENDC_DEBUG=nomatmul, so that no op is fused with a matmul"
    NO_GATHER = "take `gather` out of TORCHINDUCTOR_ASCENDC_DEBUG, so that indexing stays unfused"


_NOT_THE_MODEL = "this is no fault of your model"
TO_TORCH_NPU = f"{_NOT_THE_MODEL}: send this output and torch_compile_debug/ to the makers of torch_npu"
TO_CANN = f"{_NOT_THE_MODEL}: send this output and the kernel's asc_graph.py to the makers of CANN's graph-autofusion"
GIVE_THE_PLOG = "give the plog too, which has the cause: it lies under ~/ascend/log/debug/plog"
GIVE_THE_CONSOLE = "give the whole console: the kernel prints the cause before this exception"
ASKS_FOR_A_LOG = (GIVE_THE_PLOG, GIVE_THE_CONSOLE)
_RELEASES = {
    **dict.fromkeys(["0b321362", "a49a7662"], "9.1.0 or later"),
    **dict.fromkeys(["e932e34d", "b89bed91", "1ebdb7b2", "baed5053", "51a6f2f3", "e43bf7be"], "9.2.0-beta.1 or later"),
}


def upgrade_for(fix: str | None) -> str | None:
    """Names the first release of CANN that has this commit of graph-autofusion."""
    return fix and f"upgrade CANN to {_RELEASES.get(fix, 'a release after 9.2.0-beta.1')}, which mends it"
