"""Compiles a model before and after each cure: python -m tests.front_end.cures FRONT_END OUT [OPTION...]"""

from functools import partial

import torch
from torch import randn
from torch.nn.functional import silu

from tests.front_end.compile_models import main


def _shares(x, breaks=False):
    total = x.exp().sum(-1, keepdim=True)
    if breaks:
        torch._dynamo.graph_break()
    return x / total


def _gradient(gradient, x, scale):
    """The shape of RMSNorm's backward."""
    return gradient * scale - x * (gradient * x).sum(-1, keepdim=True) * scale


def _small_kernels():
    torch._inductor.config.max_fusion_size = 1
    return _gradient, randn(8, 64), randn(8, 64), randn(8, 1)


def _left_out():
    exp = torch.compiler.disable(lambda x: x.exp())
    return lambda x: exp(x + 1) + 2, randn(64)


MODELS = {
    "LEAVE_OUT-before": lambda: (lambda x: (x + 1).exp() + 2, randn(64)),
    "LEAVE_OUT-after": _left_out,
    "COMPARE-before": lambda: (lambda x: x.bool(), randn(64)),
    "COMPARE-after": lambda: (lambda x: x != 0, randn(64)),
    "FLOOR-before": lambda: (lambda a, b: a // b, randn(64), randn(64)),
    "FLOOR-after": lambda: (lambda a, b: torch.floor(a / b), randn(64), randn(64)),
    "BREAK-before": lambda: (_shares, randn(8, 64)),
    "BREAK-after": lambda: (partial(_shares, breaks=True), randn(8, 64)),
    "COMPUTE_ONCE-before": lambda: (lambda x: (silu(x), silu(x)), randn(64)),
    "COMPUTE_ONCE-after": lambda: (lambda x: (silu(x),) * 2, randn(64)),
    "NO_CAT": lambda: (lambda a, b: torch.cat([a, b], -1), randn(8, 8), randn(8, 16)),
    "NO_MATMUL": lambda: (lambda a, b: (a @ b).relu(), randn(48, 48), randn(48, 48)),
    "NO_GATHER": lambda: (lambda table, index: table[index] * 2, randn(50, 24), torch.arange(9)),
    "SMALL_KERNELS-before": lambda: (_gradient, randn(8, 64), randn(8, 64), randn(8, 1)),
    "SMALL_KERNELS-after": _small_kernels,  # last, as the setting stays
}

if __name__ == "__main__":
    main(MODELS, fullgraph=False, shapes=["static"])
