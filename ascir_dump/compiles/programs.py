"""A kernel's graphs as programs that agree on their buffers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.engines import Port, Program
from ascir_dump.model import Node, Target, labels


def kernel_programs(compile: Compile, target: Target) -> dict[CompileDump, Program]:
    chips = target.chips(compile.likely_arch if compile.is_tree else None)
    platform = chips[0].platform if len(chips) == 1 else None
    return {dump: Program(dump.facts, _kernels_ports(compile, dump), platform) for dump in compile.dumps}


def wired_program(script: Facts, renamed: Mapping[Port, Port]) -> Program:
    """Makes one graph of a script run on the buffers that its FusedGraph gives it, or on their new names."""
    wired = {inner: renamed.get(outer, outer) for inner, outer in _wiring(script).items()}
    return Program(script, {**renamed, **wired})


def joined_program(programs: Sequence[Program]) -> Program:
    """Joins the first graphs of several sub-kernels into one. What one hands to the next goes through a Workspace."""
    nodes: list[Node] = []
    ports: dict[int, Port] = {}
    for program in programs:
        taken, graph = {node.name for node in nodes}, program.facts.graph
        names = {node.name: f"{graph.name}/{node.name}" for node in graph.nodes if node.name in taken}
        for index, node in enumerate(graph.nodes):
            inputs = tuple(x and x.model_copy(update={"node": names.get(x.node, x.node)}) for x in node.inputs)
            changes: dict[str, object] = {"name": names.get(node.name, node.name), "inputs": inputs}
            if port := program.ports.get(index):
                is_argument = port.kind == ("out" if node.op == "Output" else "in")
                changes |= {"attrs": {"index": port.key}} if is_argument else {"op": "Workspace", "attrs": {}}
                ports[len(nodes)] = port
            nodes.append(node.model_copy(update=changes))
    first, graphs = programs[0].facts.dump, [program.facts.graph for program in programs]
    axes, sizes = (sum((tuple(getattr(graph, name)) for graph in graphs), ()) for name in ("axes", "sizes"))
    graph = first.graph.model_copy(update={"nodes": tuple(nodes), "axes": axes, "sizes": sizes})
    joined = Program(Facts(replace(first, graph=graph, node_lines=())), None, programs[0].platform)
    joined.ports = ports
    return joined


def _wiring(script: Facts) -> dict[Port, Port]:
    return {Port(*inner): Port(*outer) for inner, outer in script.dump.wiring.items()}


def _kernels_ports(compile: Compile, dump: CompileDump) -> dict[Port, Port]:
    """Maps the buffers of a sub-kernel's first dump to the kernel's. Later dumps have those, under the same names."""
    if dump.facts.dump.script and (not dump.children or len(compile.files.graphs) < 2):
        return _wiring(dump.facts)
    if dump.label == labels.DESERIALIZED and dump.parent and dump.parent.facts.dump.script and not dump.children:
        return _kernels_ports(compile, dump.parent)  # the compile stopped before it joined the script's graphs
    if len(compile.files.graphs) < 2 or not _is_first(dump):
        return {}
    later = dump
    while _is_first(later) and later.children:
        later = later.children[0]
    outer = {name: port for port, names in _named_ports(later.facts) for name in names}
    return {port: next(filter(None, map(outer.get, names)), port) for port, names in _named_ports(dump.facts)}


def _named_ports(facts: Facts) -> Iterator[tuple[Port, list[str]]]:
    """Yields each buffer with its name and those of its Stores and Loads, which stay when it becomes a Workspace."""
    for index, port in Program(facts).ports.items():
        yield port, facts.names((index, *facts.flow.producers(index), *facts.flow.consumers(index)))


def _is_first(dump: CompileDump) -> bool:
    return dump.label in labels.FIRST_LABELS or dump.facts.dump.script
