"""Rules about names, edges and node order."""

from bisect import bisect_left
from collections import Counter

from ascir_dump.analysis.broken_refs import missing_input
from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.model import Stage, ops
from ascir_dump.model.labels import FINAL, LABELS, TEMPLATE_LABELS, UNFOLDED
from ascir_dump.model.names import candidate_id, without_candidate_id
from ascir_dump.words import count, listing


def _is_read_back(context: RuleContext, index: int) -> bool:
    """Tells whether a node is an Output with no input, through which a sub-graph reads what an earlier one wrote."""
    node = context.nodes[index]
    return node.op == "Output" and not node.inputs and bool(context.flow.uses(index))


def _orphans(context: RuleContext, index: int) -> list[int]:
    """Finds what a lost edge into this node leaves behind: its other operands, and the nearest unread node."""
    position = bisect_left(context.facts.unread, index)
    return [*context.flow.producers(index), *context.facts.unread[max(position - 1, 0) : position]]


@rule("warning", "wiring", remedy="open a whole, verbose dump of the same graph")
def incomplete_dump(context: RuleContext) -> Verdicts:
    """The file leaves out a part of the graph, so the rules that need that part do not run.

    This is never a finding: it is listed as unchecked.

    Bad:  a flat dump that ends at a Load
    Good: one that goes on to its Outputs
    """
    yield from map(Unsure, context.facts.graph.omissions)
    yield from map(Unsure, context.facts.dump.notes)


@rule("error", "wiring", remedy="give each a name of its own")
def duplicate_name(context: RuleContext) -> Verdicts:
    """Two nodes, or two axes, have one name, so a reference to it is ambiguous.

    Workspaces are exempt: a partitioned graph has a writer and a reader of one name.

    Bad:  [3] add : Add, and [5] add : Mul
    Good: [3] add : Add, and [5] mul : Mul
    """
    for name, indexes in context.flow.named.items():
        if len(indexes) > 1 and any(context.nodes[index].op != "Workspace" for index in indexes):
            where = listing(f"[{index}]" for index in indexes)
            readers = [consumer for index in indexes for consumer in context.flow.consumers(index)]
            yield Finding(indexes[::-1], f"{len(indexes)} nodes are named `{name}`: {where}", also_affects=readers)
    for name, times in Counter(axis.name for axis in context.facts.graph.axes).items():
        if times > 1:
            yield Finding((), f"{times} axes are named {name}")


@rule("error", "wiring", remedy="restore the producer, or connect the input to the node that replaced it")
def dangling_input(context: RuleContext) -> Verdicts:
    """An input names a node, or an output of a node, that does not exist.

    An unconnected input is tolerated, and normal on a Workspace that starts a graph. The dump AfterUnfoldAscBackend is
    exempt: it is a sub-graph that already reads nodes of the others.

    Bad:  .x = {gone.y}, and no node is named gone
    Good: .x = {load.y}
    """
    if context.label == UNFOLDED:
        return
    readers: dict[object, list[tuple[int, int]]] = {}
    for index, port in context.flow.dangling:
        readers.setdefault(context.nodes[index].inputs[port], []).append((index, port))
    for [(index, port), *others] in readers.values():
        message = f"`{context.nodes[index].name}`: {missing_input(context.facts, index, port)}"
        yield Finding([index, *(other for other, _ in others)], message, also_affects=_orphans(context, index))


@rule("error", "wiring", remedy="one of these edges points the wrong way: reconnect it")
def dataflow_cycle(context: RuleContext) -> Verdicts:
    """Nodes depend on each other, so none of them can run first.

    Bad:  add reads relu.y, and relu reads add.y
    Good: add reads load.y, and relu reads add.y
    """
    for cycle in context.flow.cycles:
        members, edges = set(cycle), (edge for index in cycle for edge in context.flow.sources(index) if edge)
        edge = next(edge for edge in edges if edge.producer >= edge.consumer and edge.producer in members)
        reader, producer = context.facts.names((edge.consumer, edge.producer))
        yield Finding(
            [edge.consumer, *cycle],
            f"`{reader}` depends on its own result, through {listing(context.facts.names(cycle))}",
            help=f"reconnect input {edge.input} of `{reader}`, which reads `{producer}`",
            also_affects=_orphans(context, edge.consumer),
        )


@rule("error", "wiring", remedy="connect the inputs and outputs that the op takes", needs=("end",))
def operand_count_mismatch(context: RuleContext) -> Verdicts:
    """A node has more or fewer inputs or outputs than its op takes.

    It is an error in an allocated graph, and in a script that compiles the node. Otherwise it is a warning. An
    Output that a sub-graph reads has no input.

    Bad:  Add with .x = {a.y}
    Good: Add with .x = {a.y, b.y}
    """
    for index, node in enumerate(context.nodes):
        if (op := ops.OPS.get(node.op)) is None or op.kind == "unknown" or _is_read_back(context, index):
            continue
        inputs, outputs = len(node.inputs), len(node.outputs)
        compiled = index in context.facts.dump.inferred or (context.facts.dump.compiles and index in context.facts.live)
        is_error = context.facts.stage == Stage.ALLOCATED or (compiled and node.kind != "buffer")
        least = int(node.op not in ("Workspace", "VectorFunc"))
        for have, wanted, noun in (
            (inputs, len(ops.letters(op.inputs, max(inputs, least))), "input"),
            (outputs, len(ops.letters(op.outputs, max(outputs, 1))), "output"),
        ):
            if have != wanted:
                yield Finding(
                    [index],
                    f"`{node.name}` has {count(have, noun)}, and {node.op} takes {wanted}",
                    severity="error" if is_error else "warning",
                    also_affects=_orphans(context, index),
                )
        if node.kind not in ("buffer", "cube") and not all(node.inputs):
            problem = f"input {node.inputs.index(None)} of `{node.name}` is unconnected"
            certain = compiled and not context.facts.has_stubs
            yield Finding([index], problem) if certain else Unsure(f"{problem}, so nothing is known of it")


@rule("error", "wiring", since="AfterGraphPass", remedy="sort the nodes again")
def use_before_definition(context: RuleContext) -> Verdicts:
    """A node comes before its producer. The node order is the order of execution, so it reads what is not there yet.

    Dumps with a template label, such as after_partition, are written unsorted and are exempt.

    Bad:  [3] relu reads [4] add
    Good: [4] relu reads [3] add
    """
    if context.label in TEMPLATE_LABELS:
        return
    if context.flow.back_edges and context.label not in (None, *LABELS) and context.facts.stage == Stage.UNSCHEDULED:
        yield Unsure(f"its nodes are unsorted, and we do not know whether the stage {context.label} may leave them so")
        return
    for edge in context.flow.back_edges:
        consumer, producer = context.facts.names((edge.consumer, edge.producer))
        yield Finding(
            [edge.consumer, edge.producer],
            f"`{consumer}` at [{edge.consumer}] reads `{producer}`, which only runs at [{edge.producer}]",
            help=f"move `{producer}` before `{consumer}`",
            also_affects=context.flow.producers(edge.consumer) + context.flow.producers(edge.producer),
        )


@rule("warning", "wiring", remedy="read a Data or Workspace node, or drop the Load")
def load_not_from_memory(context: RuleContext) -> Verdicts:
    """A Load or Nddma reads something other than a Data, a Workspace, or an Output that another sub-graph writes.

    Bad:  Abs → Load
    Good: Data → Load
    """
    for index, node in context.facts.of_kind("load").items():
        for producer in context.flow.producers(index):
            source = context.nodes[producer]
            if source.op not in ("Data", "Workspace") and not _is_read_back(context, producer):
                message = f"`{node.name}` loads from `{source.name}`, a {source.op}, which is not global memory"
                yield Finding([index], message)


@rule("warning", "wiring", remedy="read the Store's own input, or load from a Workspace")
def store_not_to_memory(context: RuleContext) -> Verdicts:
    """A Store feeds something other than an Output or Workspace node.

    Bad:  Store → Abs
    Good: Store → Output
    """
    for index, node in context.facts.of_kind("store").items():
        for consumer in context.flow.consumers(index):
            if (target := context.nodes[consumer]).op not in ("Output", "Workspace"):
                message = f"`{node.name}` feeds `{target.name}`, a {target.op}, and not global memory"
                yield Finding([index, consumer], message)


@rule("warning", "wiring", remedy="keep that op out of the fusion")
def unsupported_op(context: RuleContext) -> Verdicts:
    """The graph has an Unsupported node, which a front end puts where it cannot express an op.

    In an input it is an error if a result depends on it: the scheduler refuses the graph.

    Bad:  Load → Unsupported → Store
    Good: Load → Abs → Store
    """
    for index, node in context.facts.of_op("Unsupported").items():
        if not context.is_input or index in context.facts.live:
            message = f"`{node.name}` stands for an op that the front end could not express"
            yield Finding([index], message, severity="error" if context.is_input else None)


@rule("warning", "wiring", since="AutoFuseBeforeOptimize", remedy="remove it, or reconnect its reader", needs=("end",))
def unused_result(context: RuleContext) -> Verdicts:
    """Nothing reads any output of a node. Dead nodes are removed at the start, so a pass has lost an edge.

    Data, ScalarData, Output and Workspace are exempt, and so is a script of torch_npu, which leaves dead nodes behind.

    Bad:  Load → Abs, and nothing after it
    Good: Load → Abs → Store
    """
    if context.facts.dump.from_torch_npu:
        return
    for index in context.facts.unread:
        yield Finding([index], f"nothing reads the result of `{context.nodes[index].name}`")


@rule("warning", "wiring", remedy="check the spelling; if the op is new, its operands go unchecked")
def unknown_op(context: RuleContext) -> Verdicts:
    """An op is not in the op table, so its operands cannot be checked.

    An op of a later compiler, of which we know the name only, is listed as unchecked.

    Bad:  ascir.ops.Reluu
    Good: ascir.ops.Relu
    """
    for op in sorted(context.facts.ops):
        if op in ops.OPS and ops.OPS[op].kind == "unknown":
            yield Unsure(f"{op} is an op of a later compiler: we do not know its operands")
    for op in sorted(context.facts.ops - ops.OPS.keys()):
        indexes = list(context.facts.of_op(op))
        yield Finding(indexes, f"`{context.nodes[indexes[0]].name}` has the unknown op {op}")


@rule("error", "wiring", since=Stage.ALLOCATED, remedy="set ir_attr.index to its position")
def missing_argument_index(context: RuleContext) -> Verdicts:
    """A Data, ScalarData or Output node has no `index` of 0 or more, so it is tied to no argument of the kernel.

    Bad:  a Data with no .ir_attr.index
    Good: a Data with .ir_attr.index = i: 0
    """
    for index, node in context.facts.of_op("Data", "ScalarData", "Output").items():
        position = node.attrs.get("index")
        if not isinstance(position, int) or position < 0:
            found = "no index" if position is None else f"the index {position}"
            yield Finding([index], f"{node.op} `{node.name}` has {found}")


@rule("error", "wiring", since=Stage.ALLOCATED, remedy="fuse fewer reduces into one kernel")
def candidate_defined_twice(context: RuleContext) -> Verdicts:
    """Two schedule results share one graph, which is then named for both. Its C++ is emitted twice, and does not build.

    Bad:  two final dumps of g_0_B0Y0_S1G0C0_S2G0C0
    Good: one of g_0_B0Y0_S1G0C0, and one of g_0_B0Y0_S2G0C0
    """
    name = context.dump.name
    twins = (dump for dump in context.dump.ancestors if dump.label == FINAL and dump.name == name)
    if context.label == FINAL and candidate_id(without_candidate_id(name)) and next(twins, None):
        yield Finding((), f"two candidates are named {name}, so the kernel defines one function twice")
