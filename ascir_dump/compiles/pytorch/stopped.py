"""Find the model's lines that the front end was compiling when it stopped. That kernel has no script."""

import re
from collections.abc import Sequence
from contextlib import suppress

from ascir_dump.compiles.inventory import Inventory
from ascir_dump.compiles.kernel import Kernel
from ascir_dump.compiles.pytorch.folder import ModelFolder
from ascir_dump.compiles.pytorch.steps import is_made_from
from ascir_dump.errors import InputError
from ascir_dump.failures.record import Failure
from ascir_dump.failures.search import nearness
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.readers.inductor.source_lines import SourceLine, op_of_name


def lines_being_compiled(failure: Failure, inventory: Inventory) -> Sequence[SourceLine]:
    """Gives the lines that the console names, or else those of the nearest model whose compile has stopped."""
    stopped = [model for model in inventory.models if model.stopped]
    if failure.source_lines or failure.phase != "front-end" or not stopped:
        return failure.source_lines
    model = max(stopped, key=lambda model: nearness(model.file("_"), failure.file))
    with suppress(InputError):
        return model.source_lines(failure.fx_nodes) or _of_first_unwritten(model, inventory)
    return []


def _of_first_unwritten(model: ModelFolder, inventory: Inventory) -> list[SourceLine]:
    """Finds the schedule's first kernel that has no script, and for each of its ops the next FX node of that op."""
    kernels = (Kernel(files, "first") for files in inventory.kernels if files.model is model)
    written = [kernel.pytorch for kernel in kernels if kernel.pytorch]
    done = [_outline(script.loop_ir) for script in written if script.loop_ir]
    scheduled = model.schedule.kernels if model.schedule else []
    missing = next((kernel for kernel in scheduled if _outline(kernel) not in done), None)
    if missing is None:
        return []
    compiled = {line for script in written for line in script.source_of()}
    left = {name: op_of_name(name) for name, line in model.origins.items() if line not in compiled}
    found = (next((name for name, op in left.items() if is_made_from(step, op)), "") for step in missing.steps)
    return model.source_lines(found)


def _outline(loop_ir: LoopIr) -> list[list[str]]:
    """Gives the ranges, indexes and ops of each loop nest. Kernels that share a script differ only in other things."""
    return [re.findall(r"var_ranges = .*|index[0-9]+ = .*|= ops\.\w+", node.text) for node in loop_ir.nodes]
