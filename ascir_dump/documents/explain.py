"""The `explain` document: all that the other analyses know of one node."""

from collections.abc import Callable
from functools import cached_property

from pydantic import Field

from ascir_dump.analysis import shapes
from ascir_dump.analysis.bindings import find_name, find_node, own_bindings, refuse_unknown, unbound
from ascir_dump.analysis.code_lines import nodes_by_line
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import cannot_run
from ascir_dump.analysis.loops.indices import Indices, variable
from ascir_dump.analysis.memory.fit import pinned
from ascir_dump.analysis.memory.storage import Tenant
from ascir_dump.analysis.memory.ub_bytes import tenant_claim
from ascir_dump.compiles import CompileDump
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.documents.request import LaunchesDocument, Request
from ascir_dump.documents.trace import NodeTrace, Tracer
from ascir_dump.documents.values import Count, counted
from ascir_dump.errors import InputError
from ascir_dump.expr import UNKNOWN, Bindings, Expr, Formula, ceiling, substitute, symbol, total
from ascir_dump.model import Chip, Record, Stage, Tensor
from ascir_dump.model.fields import attr_value_text
from ascir_dump.model.names import caller_name
from ascir_dump.readers.cpp.syntax import Action
from ascir_dump.readers.inductor.source_lines import SourceLine


class NodeRef(Record):
    index: int
    name: str


class Dimension(Record):
    axis: str
    repeat: str
    stride: str
    vectorized_stride: str | None = Field(description="null: the axis is not vectorized.")


class Stored(Record):
    name: str
    container: str
    position: str | None
    bytes: Count
    first: int
    last: int | None
    in_place_of: str | None
    pinned: str | None


class Value(Record):
    """An operand or a result."""

    name: str
    node: int | None = Field(description="Its producer. null: unconnected or dangling.")
    dtype: str | None = None
    dimensions: list[Dimension] = []  # noqa: RUF012
    contiguous: bool | None = None
    layout: str | None = None
    storage: Stored | None = None


class Access(Record):
    """What a Load or Store touches, in elements. `%axis` is an index, and `where` has those of no loop."""

    tensor: str
    address: str | None
    where: dict[str, str]
    contiguous: bool | None = Field(description="Whether what one call moves is contiguous.")
    layout: str
    first: Count
    last: Count
    tensor_elements: Count


class IndirectAccess(Record):
    index_tensor: str
    index_address: str | None
    table: str
    table_address: str | None = Field(description="`i` is the index that was loaded.")
    where: dict[str, str]


class Statement(Record):
    """A node of a VectorFunc's body. Its operands are the body's own nodes, or the caller's tensors."""

    name: str
    op: str
    dtype: str | None
    operands: list[str]
    writes: str | None


class CodeLine(Record):
    """A line of the generated C++."""

    file: str
    line: int
    text: str


class Explanation(Record):
    kernel: str
    graph: str
    file: str
    line: int | None
    name: str
    index: int
    op: str
    attrs: dict[str, str]
    set: dict[str, int]
    unbound: list[str]
    operands: list[Value]
    results: list[Value]
    broadcasts: list[str]
    reduces: list[str]
    permutes: list[list[str]] = Field(description="The order of the axes before and after, or empty.")
    access: Access | None
    indirect: IndirectAccess | None
    producers: list[NodeRef]
    consumers: list[NodeRef]
    scratch: list[Stored]
    run: NodeTrace | None = Field(description="null for a node that emits no code.")
    body: list[Statement] | None
    inside: str | None = Field(description="The VectorFunc in whose body it is.")
    code: list[CodeLine] = Field([], description="Its calls in the candidate's C++, where that is here.")
    notes: list[str]
    warnings: list[str] = Field(description="Why the graph cannot run at these sizes.")


class ExplainDocument(LaunchesDocument):
    """What `ascir-dump explain --json` prints."""

    nodes: list[Explanation]
    source_lines: list[SourceLine] = Field([], description="The user's own code that the kernel comes from.")


def code_lines(code: JoinedCode | None, dump: CompileDump) -> dict[int, list[CodeLine]]:
    """Finds each node's lines of C++. A VectorFunc and the nodes of its body have the calls in its function too."""
    if dump.is_body and dump.parent:
        caller = next((index for index, body in dump.parent.facts.bodies.items() if body is dump.facts), -1)
        return dict.fromkeys(range(len(dump.facts.nodes)), code_lines(code, dump.parent).get(caller, []))
    candidate = next((own for own, final in code.finals.items() if final is dump), None) if code else None
    if code is None or candidate is None:
        return {}
    source, found = code.source, dict[int, list[CodeLine]]()
    for call, node in nodes_by_line(dump.facts, candidate.function).items():
        lines = [call]
        for function in source.vector_functions({own.bare_name for own in source.calls_at(call)}):
            lines += [line for line, action in function.statements if action.calls and _uses_a_register(action)]
        own = found.setdefault(node, [])
        own += [CodeLine(file=source.file, line=line, text=source.text_at(line)) for line in lines]
    return {node: list(dict.fromkeys(lines)) for node, lines in found.items()}


def _uses_a_register(action: Action) -> bool:
    return any(word.startswith("vreg_") for word in action.words)


def explain_document(request: Request, query: str) -> ExplainDocument:
    """Explains the node in each graph that has it. Of a whole kernel, only the last such stages are taken."""
    picked, nodes = request.pick("all"), []
    kernel = picked.kernel
    last_only = kernel.files.is_folder and request.settings.stage is None
    refuse_unknown(request.settings.bindings, kernel.symbols)
    for launch, dumps in request.launches(picked):
        if dumps is not picked.dumps:  # the winners, whose node may have been rewritten since an earlier stage
            dumps = [d for d in kernel.dumps if any(d is winner or d in winner.ancestors for winner in dumps)]
        for dump, index in _places(dumps, query, last_only).items():
            explainer = Explainer(dump.facts, kernel.name, launch.sizes(dump), launch.chips(dump))
            code = code_lines(kernel.code, dump).get(index, [])
            nodes.append(explainer.explain(index).model_copy(update={"code": code}))
    return ExplainDocument(
        nodes=nodes, source_lines=kernel.source_lines, left_out=kernel.omissions(), **request.coverage
    )


def _places(dumps: list[CompileDump], query: str, last_only: bool) -> dict[CompileDump, int]:
    found: dict[CompileDump, int] = {}
    misses = []
    bodies = {body for dump in dumps for body in dump.bodies}
    for dump in (dump for dump in dumps if dump not in bodies):
        for place in sorted((dump, *dump.bodies), key=lambda place: query not in place.facts.flow.named):
            try:
                found[place] = find_node(place.facts, query)
                break
            except InputError as miss:
                misses.append(miss.message)
    if not found:
        if last_only:
            find_name(query, (node.name for dump in dumps for node in dump.facts.nodes))
        raise InputError(misses[0], file=dumps[0].file)
    outdated = {ancestor for dump in found for ancestor in dump.ancestors} if last_only else set()
    return {dump: index for dump, index in found.items() if dump not in outdated}


class Explainer:
    def __init__(self, facts: Facts, kernel: str, bindings: Bindings, chips: list[Chip]) -> None:
        self.facts = facts
        self.kernel = kernel
        self.warnings = cannot_run(facts, bindings, chips)
        self.values = own_bindings(bindings, facts.symbols)
        self.tracer = Tracer(facts, bindings)
        self.pinned = pinned(facts)
        self._values: dict[tuple[int, int], Value] = {}

    def explain(self, index: int) -> Explanation:
        subgraph = self.facts.bodies.get(index)
        facts, node = self.facts, self.facts.nodes[index]
        operands = [self._operand(index, port) for port in range(len(node.inputs))]
        sizes = [
            *node.sizes,
            *(size for e in facts.flow.sources(index) if (x := facts.flow.tensor(e)) for size in x.sizes),
        ]
        bodiless = node.op == "VectorFunc" and subgraph is None
        return Explanation(
            kernel=self.kernel,
            graph=facts.graph.name,
            file=facts.dump.file,
            line=facts.dump.line_of(index),
            name=node.name,
            index=index,
            op=node.op,
            attrs={key: attr_value_text(value) for key, value in node.attrs.items()},
            set=self.values,
            unbound=unbound({size.at(self.values) for size in sizes}, facts.symbols),
            operands=operands,
            results=[self._value(index, port) for port in range(len(node.outputs))],
            broadcasts=shapes.broadcast_axes(facts, index),
            reduces=shapes.reduced_axes(facts, index),
            permutes=shapes.permutation(facts, index),
            access=self._access(index) if node.kind in ("load", "store") and node.outputs else None,
            indirect=self._indirect(index) if node.kind == "gather" and len(operands) > 1 else None,
            producers=self._refs(facts.flow.producers(index)),
            consumers=self._refs(facts.flow.consumers(index)),
            scratch=[self._stored(tenant) for tenant in self._scratch.get(index, ())],
            run=None if node.kind == "buffer" else self.tracer.node(index),
            body=subgraph and _body(subgraph, [value.name for value in operands], node.output_name),
            notes=["its body is in a VfSubgraph dump, which is not beside this file"] if bodiless else [],
            warnings=self.warnings,
            inside=caller_name(facts.graph.name) if facts.graph.is_subgraph else None,
        )

    def _refs(self, indexes: list[int]) -> list[NodeRef]:
        return [NodeRef(index=index, name=self.facts.nodes[index].name) for index in dict.fromkeys(indexes)]

    def _text(self, size: Expr | None) -> str:
        return size.at(self.values).text if size else "?"

    def _repeat(self, y: Tensor, name: str) -> str:
        """A dump gives an outer axis the size `s0 / tile`. Its loop runs a whole number of times."""
        repeat, axis = y.repeat(name), self.facts.axes.get(name)
        if repeat and axis and axis.parents and repeat.at(self.values).value is not None:
            trips = Indices(self.facts.axes, self.values, {}).trips(name)
            is_whole_axis = repeat.formula == axis.size.formula and trips.as_int is not None
            return (trips if is_whole_axis else ceiling(repeat.at(self.values))).text
        return self._text(repeat)

    def _operand(self, index: int, port: int) -> Value:
        source, edge = self.facts.nodes[index].inputs[port], self.facts.flow.source(index, port)
        if edge is None:
            return Value(name=f"{source.node}?" if source else "(unconnected)", node=None)
        if edge.output is None:
            return Value(name=self.facts.nodes[edge.producer].output_name(None), node=edge.producer)
        return self._value(edge.producer, edge.output)

    def _value(self, index: int, port: int) -> Value:
        if (index, port) not in self._values:
            node = self.facts.nodes[index]
            y, tenant = node.outputs[port], self.facts.storage.tensors.get((index, port))
            run = shapes.contiguous_run(shapes.call_dims(y, node.kind != "store", self.values)) if y.axes else None
            self._values[index, port] = Value(
                name=node.output_name(port),
                node=index,
                dtype=y.dtype,
                dimensions=[
                    Dimension(
                        axis=axis,
                        repeat=self._repeat(y, axis),
                        stride=self._text(y.stride(axis)),
                        vectorized_stride=self._text(y.vectorized_stride(axis)) if axis in y.vectorized_axes else None,
                    )
                    for axis in dict.fromkeys(y.axes + y.vectorized_axes)
                ],
                contiguous=run.contiguous if run else None,
                layout=run and _layout(run),
                storage=tenant and self._stored(tenant),
            )
        return self._values[index, port]

    @cached_property
    def _scratch(self) -> dict[int, list[Tenant]]:
        scratch: dict[int, list[Tenant]] = {}
        for tenant in (*self.facts.storage.homes, *self.facts.storage.unplaced_scratch):
            if tenant.tmp:
                scratch.setdefault(tenant.index, []).append(tenant)
        return scratch

    def _stored(self, tenant: Tenant) -> Stored:
        storage = self.facts.storage
        earlier = storage.taken_over(tenant)
        return Stored(
            name=tenant.name,
            container=str(storage.homes.get(tenant, "buffer ?")),
            position=tenant.position,
            bytes=counted(substitute(tenant_claim(tenant).bytes, self.values)),
            first=tenant.first,
            last=tenant.last if tenant.certain else None,
            in_place_of=earlier.name if earlier else None,
            pinned=self.pinned.get(tenant),
        )

    def _where(self, index: int, addresses: list[Formula]) -> dict[str, str]:
        node = self.facts.nodes[index]
        own = [*self.facts.paths[index], *(node.outputs[0].vectorized_axes if node.outputs else ())]
        indices = Indices(self.facts.axes, self.values, {axis: variable(axis) for axis in own})
        used = sorted(name[1:] for name in total(addresses).symbols if name[0] == "%" and name[1:] not in own)
        return {f"%{axis}": indices.index(axis).text for axis in used if indices.index(axis).known}

    def _access(self, index: int) -> Access:
        node, target = self.facts.nodes[index], shapes.global_tensor(self.facts, index)
        y, offset = node.outputs[0], node.offset.at(self.values)
        address = shapes.address(y, self.values) + offset
        low, high = shapes.reach(y.repeats, y.strides)
        whole = self.facts.nodes[target].outputs[0] if target is not None else Tensor()
        run = shapes.contiguous_run(shapes.call_dims(y, False, self.values))
        return Access(
            tensor="?" if target is None else self.facts.nodes[target].name,
            address=address.text if address.known else None,
            where=self._where(index, [address]) if self.facts.stage >= Stage.LOOPED else {},
            contiguous=run.contiguous,
            layout=_layout(run),
            first=counted(substitute(low, self.values) + offset),
            last=counted(substitute(high, self.values) + offset),
            tensor_elements=counted(substitute(shapes.reach(whole.repeats, whole.strides)[1], self.values) + 1),
        )

    def _indirect(self, index: int) -> IndirectAccess:
        node, flow = self.facts.nodes[index], self.facts.flow
        table, indices = flow.operand(index, 0), flow.operand(index, 1)
        first = shapes.address(indices, self.values) if indices and indices.axes else UNKNOWN
        second, axis = UNKNOWN, node.attrs.get("axis")
        if table and any(self.facts.axes.origins(own) != [own] for own in table.axes):
            axis = None  # it counts the axes that the table had before they were split or merged
        if table and isinstance(axis, int) and -len(table.axes) <= axis < len(table.axes) == len(table.strides):
            picked = table.axes[axis]
            rest = [variable(a) * stride.at(self.values) for a, stride in shapes.moving_axes(table) if a != picked]
            second = total(rest) + symbol("i") * table.strides[axis].at(self.values)
        names = [source.node if source else "?" for source in node.inputs]
        return IndirectAccess(
            index_tensor=names[1],
            index_address=first.text if first.known else None,
            table=names[0],
            table_address=second.text if second.known else None,
            where=self._where(index, [a for a in (first, second) if a.known]) if self.facts.has_loops else {},
        )


def _layout(run: shapes.Run) -> str:
    if run.jump is None:
        return "contiguous"
    stride = run.jump.stride
    if not (stride.known and run.length.known):
        return "cannot tell: the view is incomplete"
    if run.contiguous is None:
        return f"contiguous only if {stride} = {run.length}"
    if stride.value == 0:
        return f"not contiguous: a run of {run.length} is repeated"
    return f"not contiguous: runs of {run.length}, {stride} apart"


def _body(subgraph: Facts, operands: list[str], result_name: Callable[[int], str]) -> list[Statement]:
    """Lists the statements of a VectorFunc. Its Data and Output nodes carry the numbers of the caller's ports."""

    def port(index: int) -> int | None:
        return subgraph.nodes[index].argument

    def operand(index: int) -> str:
        number = port(index) if subgraph.nodes[index].kind == "buffer" else None
        return operands[number] if number is not None and number < len(operands) else subgraph.nodes[index].name

    def written(index: int) -> str | None:
        ports = [port(i) for i in subgraph.flow.consumers(index) if subgraph.nodes[i].op == "Output"]
        return ", ".join(result_name(number) for number in ports if number is not None) or None

    return [
        Statement(
            name=node.name,
            op=node.op,
            dtype=node.outputs[0].dtype if node.outputs else None,
            operands=[operand(edge.producer) if edge else "?" for edge in subgraph.flow.sources(index)],
            writes=written(index),
        )
        for index, node in subgraph.compute
    ]
