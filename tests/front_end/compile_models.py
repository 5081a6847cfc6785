"""Compiles models with one front end, and runs them: python -m tests.front_end.compile_models FRONT_END OUT

Each model gets the folders OUT/NAME-static and OUT/NAME-dynamic. They hold the inductor's `torch_compile_debug`, and
either `results.pt`, with the compiled and the eager outputs, or `error.txt`.
"""

import argparse
import traceback
from pathlib import Path

import torch

from tests.front_end import host
from tests.front_end.models import MODELS


def compile_model(make, folder, **how):
    folder.mkdir(parents=True)
    torch._dynamo.reset()
    torch._dynamo.config.debug_dir_root = str(folder / "torch_compile_debug")
    try:
        compiled = _outputs(make, lambda forward: torch.compile(forward, **how))
        torch.save({"compiled": compiled, "eager": _outputs(make, lambda forward: forward)}, folder / "results.pt")
    except Exception:
        (folder / "error.txt").write_text(traceback.format_exc())


def _outputs(make, prepare):
    """Makes the model anew from one seed, since it may write to its arguments."""
    torch.manual_seed(0)
    forward, *arguments = make()
    with torch.no_grad():
        return prepare(forward)(*arguments)


def main(models, fullgraph=True, shapes=("static", "dynamic")):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("front_end", type=Path, help="a folder that wheels.unpack has filled")
    parser.add_argument("out", type=Path)
    parser.add_argument("options", nargs="*", help="for TORCHINDUCTOR_ASCENDC_DEBUG")
    arguments = parser.parse_args()
    out = arguments.out.resolve()
    host.start(arguments.front_end, out, arguments.options)
    for name, make in models.items():
        for own in shapes:
            compile_model(make, out / f"{name}-{own}", dynamic=own == "dynamic", fullgraph=fullgraph)


if __name__ == "__main__":
    main(MODELS)
