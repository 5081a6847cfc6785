"""Join each failed compile in the logs to its script and its dumps. This goes by names and places."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from ascir_dump.compiles.files import DumpFile, KernelFiles, with_script
from ascir_dump.compiles.inventory import head
from ascir_dump.errors import InputError
from ascir_dump.failures.messages import graphs_in
from ascir_dump.failures.nodes import spelled_nodes
from ascir_dump.failures.record import OUTSIDE_THE_COMPILER, Failure, Script
from ascir_dump.failures.search import nearness, search
from ascir_dump.model import Dump, names
from ascir_dump.readers import read_text
from ascir_dump.readers.logs import log_blocks


def join_failures(
    kernels: Sequence[KernelFiles], failures: Sequence[Failure]
) -> tuple[list[KernelFiles], list[Failure]]:
    """Gives the kernels with their `failures`, and the failures whose graph is not here."""
    joined, lone = list(kernels), []
    for failure in failures:
        if failure.phase == "crash" and _all_have_finished(failure, kernels):
            failure = replace(failure, elsewhere=True)
        if failure.elsewhere or (failure.phase in OUTSIDE_THE_COMPILER and not (failure.kernel or failure.script)):
            lone.append(failure)  # a script that lies near it has nothing to do with it
            continue
        script = _likeliest(failure, [kernel for kernel in joined if not kernel.files[0].name])
        if script is None and failure.script and (script := _inside(failure.script, failure.kernel)):
            joined.append(script)
        has_all = script and (script.graphs or failure.phase == "input")  # a refused input leaves no dumps
        dumps = None if has_all else _likeliest(failure, _dumps_for(script, joined))
        if not (kernel := with_script(script, dumps) if script and dumps else script or dumps):
            lone.append(failure)
            continue
        failure = replace(failure, arch=failure.arch or _arch_of_code(kernel))
        first, *second = (position for position, other in enumerate(joined) if other is script or other is dumps)
        joined[first] = replace(kernel, failures=(*kernel.failures, failure))
        joined = [other for position, other in enumerate(joined) if position not in second]
    return joined, lone


def _all_have_finished(crash: Failure, kernels: Sequence[KernelFiles]) -> bool:
    """Whether PyTorch's folders show that each compile came to its end, and the crash has no sign of a compiler."""
    if crash.logged or crash.script_line or any(os.path.dirname(crash.file) in k.script_folders for k in kernels):
        return False
    return bool(kernels) and all(k.model and os.path.isfile(k.model.file(names.OUTPUT_CODE)) for k in kernels)


def _dumps_for(script: KernelFiles | None, kernels: list[KernelFiles]) -> list[KernelFiles]:
    """Finds the dumps that may be this script's. Those that a failure wrote are known only by their graphs' names."""
    unjoined = [kernel for kernel in kernels if kernel.files[0].name and (kernel.is_folder or script is None)]
    if script is None:
        return unjoined
    scripts = [kernel for kernel in kernels if not kernel.files[0].name]

    def near(a: KernelFiles, b: KernelFiles) -> int:
        return nearness(a.files[0].path, b.files[0].path)

    return [
        dumps
        for dumps in unjoined
        if _may_build(script, dumps)
        and not any(near(other, dumps) > near(script, dumps) and _may_build(other, dumps) for other in scripts)
    ]


def _may_build(script: KernelFiles, dumps: KernelFiles) -> bool:
    if names.is_fused_kernel(dumps.name or ""):
        return dumps.name == script.name or dumps.name in _graph_names(script)
    return not set(map(names.normal_name, dumps.graphs)).isdisjoint(map(names.normal_name, _graph_names(script)))


def _likeliest(failure: Failure, kernels: list[KernelFiles]) -> KernelFiles | None:
    """Picks the kernel that failed, or none if several are as likely: a wrong guess would blame a sound one."""
    merits = [(merit, kernel) for kernel in kernels if (merit := _match_score(failure, kernel))]
    best = max((merit for merit, _ in merits), default=None)
    tied = [kernel for merit, kernel in merits if merit == best]
    return tied[0] if len(tied) == 1 or (best and best[0]) else None


def _match_score(failure: Failure, kernel: KernelFiles) -> tuple[bool, int, bool, bool, bool, bool] | None:
    """Lists the signs that this kernel has failed, the strongest first. None if it cannot be the one."""
    spellings = {names.plain_spelling(name) for name in (kernel.name, *kernel.graphs) if name}
    named = failure.kernel is not None and names.plain_spelling(failure.kernel) in spellings
    if failure.phase == "device":  # which adds a tiling key or a kind of core to the name
        named = any(f"{names.plain_spelling(failure.kernel or '')} ".startswith(f"{ours} ") for ours in spellings)
    if failure.kernel and not (named or (failure.phase != "device" and _may_have_any_name(kernel, failure))):
        return None
    graphs = _graph_names(kernel)
    if not graphs or (failure.script and not named and not any(f"'{name}'" in failure.script.text for name in graphs)):
        return None
    logged = [names.normal_name(name) for text in failure.texts for name in graphs_in(text)]
    ours = [names.kernel_stem(name) for name in (*graphs, kernel.name) if name]
    same_graph = any(f"{name}_".startswith(f"{stem}_") for name in logged for stem in ours)
    if logged and not (named or same_graph or kernel.graphs):
        return None
    nodes = [name for message in failure.messages for name in spelled_nodes(message)]
    has_nodes = bool(nodes) and nodes[0] in _text(kernel)
    near = max(nearness(message.file, kernel.files[0].path) for message in (failure.messages[0], failure.messages[-1]))
    same_process = kernel.folder.endswith(f"_pid_{failure.process}")
    return named, near, same_graph, same_process, kernel.written_at_failure, has_nodes


def _may_have_any_name(kernel: KernelFiles, failure: Failure) -> bool:
    """Whether the failure's name may be this kernel's, although no FusedGraph or folder gives it that name."""
    if names.is_fused_kernel(kernel.name or ""):
        return False
    graphs = _graph_names(kernel)
    beside = os.path.dirname(failure.file) == os.path.dirname(kernel.files[0].path)
    spellings = {names.plain_spelling(names.normal_name(graph)) for graph in graphs}
    return beside or any(map(names.is_placeholder, graphs)) or names.plain_spelling(failure.kernel or "") in spellings


def _graph_names(kernel: KernelFiles) -> list[str]:
    if kernel.files[0].name or kernel.files[0].loaded:
        return kernel.graph_names
    return ["".join(name) for name in re.findall(r"""Graph\(\s*["']([^"'\n]+)|Graph: (\S+)""", _text(kernel))]


def _text(kernel: KernelFiles) -> str:
    first = kernel.files[0]
    return first.piped.decode(errors="replace") if first.piped else head(first.path)


def _inside(script: Script, name: str | None) -> KernelFiles | None:
    """Reads the script in a traceback, with the log's line numbers. None if it is cut off, or garbled."""

    def in_log(line: int | None) -> int:
        return script.lines[min(line or 1, len(script.lines)) - 1]

    def placed(dump: Dump) -> Dump:
        return replace(
            dump,
            file=script.file,
            line=in_log(dump.line),
            node_lines=tuple(map(in_log, dump.node_lines)),
            unbound=tuple(use._replace(line=in_log(use.line)) for use in dump.unbound),
            undefined=tuple(use._replace(line=in_log(use.line)) for use in dump.undefined),
            loop_ir=tuple((in_log(line), text) for line, text in dump.loop_ir),
        )

    try:
        dumps = tuple(map(placed, read_text(script.text)))
    except InputError:
        return None
    if "end" in dumps[-1].graph.unrecorded:
        return None
    name = name or dumps[0].kernel or dumps[0].graph.name
    return KernelFiles(name, os.path.dirname(script.file), [DumpFile(script.file, loaded=dumps)], is_folder=False)


def _arch_of_code(kernel: KernelFiles) -> str | None:
    """Reads the arch from the build command at the end of an `asc_kernel.py`."""
    for path in (path for path in kernel.code if path.endswith(".py")):
        if arch := search(path, log_blocks(path)).arch:
            return arch
    return None
