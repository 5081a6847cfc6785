"""The texts at the two ends of the chain: PyTorch's loop IR, and the generated C++."""

import textwrap
from collections.abc import Iterable
from os.path import basename

from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.compiles.kernel import Kernel
from ascir_dump.compiles.pytorch.steps import steps_of_nodes
from ascir_dump.errors import InputError
from ascir_dump.views.html.places import Places
from ascir_dump.views.html.tables import Json, Tables


def loop_ir_listing(kernel: Kernel, tables: Tables) -> tuple[Json | None, dict[CompileDump, dict[int, list[int]]]]:
    """The loop bodies, and the lines of each node of the script. What cannot be read is for `verify` to tell."""
    pytorch = kernel.pytorch
    try:
        if pytorch is None or pytorch.loop_ir is None:
            return None, {}
        bodies = [node.body_text for node in pytorch.loop_ir.nodes]
        steps = steps_of_nodes(pytorch.graphs, pytorch.loop_ir)
    except InputError:
        return None, {}
    lines = {graph: {node: [step.line for step in own[node]] for node in own} for graph, own in steps.items()}
    runs = _runs(((line, textwrap.dedent(text)) for line, text in bodies), tables)
    return {"file": basename(pytorch.script.file), "runs": runs}, lines


def code_listings(code: JoinedCode | None, places: Places, tables: Tables) -> list[Json]:
    """One for each candidate: its function, the vector functions that it calls, and the kernel's entry."""
    if code is None:
        return []
    source, listings = code.source, []
    for candidate in source.candidates:
        own, final = candidate.function, code.finals.get(candidate)
        functions = [*source.vector_functions(own.callees), own, *source.dispatchers]
        listings.append(
            {
                "id": candidate.id,
                "file": basename(source.file),
                "dump": places.index[final] if final else None,
                "line": own.line,
                "runs": _runs(((function.line, function.text) for function in functions), tables),
            }
        )
    return listings


def _runs(texts: Iterable[tuple[int, str]], tables: Tables) -> list[Json]:
    return [{"line": line, "block": tables.block(text.rstrip("\n").split("\n"))} for line, text in texts]
