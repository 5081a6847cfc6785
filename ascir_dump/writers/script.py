"""A pyautofuse script that builds a graph and compiles it, in the form of the compiler's own `py_code_*.py`.

Text from a dump gets into it only as a string literal, or as an identifier that has been checked.
"""

import keyword
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ascir_dump.errors import InputError
from ascir_dump.expr import Expr, Formula
from ascir_dump.expr.formula import Atom, Monomial, Number
from ascir_dump.model import AscGraph, Attr, Dataflow, Node, Tensor, ops
from ascir_dump.model.dtypes import NUMBER_NAMES
from ascir_dump.model.fields import RawAttr
from ascir_dump.words import quote

_INPUTS, _OUTPUTS = ("Data", "ScalarData"), ("Output",)
_HEAD = [
    "# Python code to construct AscGraph",
    "from autofuse.pyautofuse import ascir",
    "from autofuse.pyautofuse import Autofuser, AutofuserOptions",
    "",
]
_TAKEN = "ascir Autofuser AutofuserOptions graph kernel backend fuser schedule_results tiling_def host_impl device_impl"
_DTYPES = NUMBER_NAMES | {"f64": "double", "bf16": "bf16", "i1": "bool"}
_FUNCTIONS = ("Max", "Min", "Mod")


def buildable(graph: AscGraph) -> AscGraph:
    """Gives each input and output an index, and makes a Data of each Workspace or Output that another graph fills."""
    flow = Dataflow(graph)
    if flow.cycles or flow.dangling or graph.omissions:
        broken = "its nodes depend on each other in a cycle" if flow.cycles else "an input names no node"
        raise refusal((*graph.omissions, broken)[0])
    written = {node.name for node in graph.nodes if node.op == "Workspace" and any(node.inputs)}
    nodes = list(graph.nodes)
    for index, node in enumerate(nodes):
        if node.op in ops.UNBOUND:
            raise refusal(f"pyautofuse has no {node.op} (node `{node.name}`)")
        if not any(node.inputs) and (node.op == "Workspace" or (node.op == "Output" and flow.uses(index))):
            if node.name in written:
                raise refusal(f"pyautofuse cannot read back the Workspace `{node.name}`: use the kernel's first dump")
            nodes[index] = node.model_copy(update={"op": "Data", "inputs": (), "attrs": {}})
    for kinds in (_INPUTS, _OUTPUTS):
        free = max(numbers(nodes, kinds), default=-1) + 1
        for index, node in enumerate(nodes):
            if node.op in kinds and node.argument is None:
                nodes[index], free = node.model_copy(update={"attrs": node.attrs | {"index": free}}), free + 1
    return graph.model_copy(update={"nodes": tuple(nodes)})


def refusal(reason: str) -> InputError:
    return InputError(f"no script can build this graph: {reason}")


def numbers(nodes: Sequence[Node], kinds: Sequence[str]) -> list[int]:
    return [node.argument for node in nodes if node.op in kinds and node.argument is not None]


def keeps_its_numbers(graph: AscGraph) -> bool:
    """Whether its indexes run from 0 with none shared or left out, as the compiler numbers a lone graph's anew."""
    inputs, outputs = (sorted(numbers(graph.nodes, kinds)) for kinds in (_INPUTS, _OUTPUTS))
    return inputs == list(range(len(inputs))) and outputs == list(range(len(outputs)))


def joining_order(flow: Dataflow) -> list[int]:
    """Orders the nodes, producers first. Inputs and outputs go by index, as the compiler counts them as they come."""
    nodes, order = flow.nodes, list(flow.producers_first)
    for kinds in (_INPUTS, _OUTPUTS):
        arguments = [index for index in order if nodes[index].op in kinds]
        if (by_number := sorted(arguments, key=lambda index: nodes[index].argument or 0)) != arguments:
            rest = [index for index in order if nodes[index].op not in kinds]
            order = [*by_number, *rest] if kinds == _INPUTS else [*rest, *by_number]
    return order


def script_lines(graph: AscGraph, from_pytorch: bool = False) -> list[str]:
    """Writes the script of an untiled graph. A PyTorch kernel's takes the inductor's route, which raises precision."""
    graph = buildable(graph)
    script, fused = _Script(graph), from_pytorch or not keeps_its_numbers(graph)
    return [
        *_HEAD,
        *script.lines(),
        *(script.wrapper_lines() if fused else ()),
        f"fuser = Autofuser(AutofuserOptions({'graph_type=1' if from_pytorch else ''}))",
        f"schedule_results = fuser.schedule({'kernel' if fused else 'graph'})",
        "tiling_def, host_impl, device_impl = fuser.codegen(schedule_results)",
    ]


def _literal(text: str) -> str:
    return f'"{text}"' if re.fullmatch(r"[A-Za-z0-9_/.:+\- ]*", text) else ascii(text)


def _identifier(text: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", text) or keyword.iskeyword(text):
        raise InputError(f"no script can spell the {what} {quote(text)}")
    return text


class _Script:
    def __init__(self, graph: AscGraph) -> None:
        self.graph = graph
        self.flow = Dataflow(graph)
        self.taken = set(_TAKEN.split())
        self.sizes: dict[str, str] = {}
        self.axes: dict[str, str] = {}
        self.nodes: dict[int, str] = {}

    def _variable(self, wish: str, fallback: str) -> str:
        safe = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,60}", wish) and not keyword.iskeyword(wish)
        name = wish if safe else fallback
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def lines(self) -> Iterator[str]:
        graph = self.graph
        yield f"graph = ascir.HintGraph({_literal(graph.name)})"
        for name in graph.symbols:
            self.sizes[name] = self._variable(name, f"size_{len(self.sizes)}")
            yield f"{self.sizes[name]} = graph.create_size({_literal(name)})"
        for axis in graph.axes:
            self.axes[axis.name] = self._variable(axis.name, f"axis_{len(self.axes)}")
            yield f"{self.axes[axis.name]} = graph.create_axis({_literal(axis.name)}, {self._size(axis.size)})"
        made: Counter[str] = Counter()
        for index in self.flow.producers_first:
            op = _identifier(graph.nodes[index].op, "op")
            self.nodes[index] = self._variable(f"{op}_{made[op]}", f"node_{index}")
            made[op] += 1
        for index in joining_order(self.flow):
            yield from self._node(index, graph.nodes[index])

    def _node(self, index: int, node: Node) -> Iterator[str]:
        """Yields the lines of one node. If it has inputs it joins their graph, and needs none as an argument."""
        variable, record = self.nodes[index], ops.OPS.get(node.op)
        arguments = [_literal(node.name)]
        if not any(node.inputs):
            arguments.append("graph")
        if record and record.outputs.endswith("*"):
            arguments.append(str(len(node.outputs)))
        yield f"{variable} = ascir.ops.{node.op}({', '.join(arguments)})"
        if node.axes:
            yield f"{variable}.attr.sched.axis = {self._axes(node.axes)}"
        yield from self._inputs(index, node)
        for port, y in enumerate(node.outputs):
            yield from self._tensor(self._output(index, port), y)
        for name, value in node.attrs.items():
            if ops.is_bound(node.op, name):
                yield f"{variable}.attr.ir_attr.{_identifier(name, 'attribute')} = {self._attr(name, value)}"
            elif name != "index":
                yield f"# pyautofuse cannot set the attribute {_literal(name)} of {variable}"

    def wrapper_lines(self) -> Iterator[str]:
        """Wraps the graph as the one node of a FusedGraph, whose indexes the compiler leaves as they are."""
        yield f"kernel = ascir.FusedGraph({_literal(f'autofused_{self.graph.name}')})"
        yield 'backend = ascir.ops.AscBackend("backend", graph, kernel)'
        inputs = []
        by_value = numbers(self.graph.nodes, ["ScalarData"])
        for number in sorted(set(numbers(self.graph.nodes, _INPUTS))):
            inputs.append(variable := self._variable(f"input{number}", ""))
            yield f'{variable} = ascir.ops.{"ScalarData" if number in by_value else "Data"}("input{number}", kernel)'
            yield f"{variable}.attr.ir_attr.index = {number}"
        if inputs:
            yield f"backend.x = [{', '.join(inputs)}]"
        for port, number in enumerate(sorted(set(numbers(self.graph.nodes, _OUTPUTS)))):
            variable = self._variable(f"output{number}", "")
            yield f'{variable} = ascir.ops.Output("output{number}", kernel)'
            yield f"{variable}.attr.ir_attr.index = {number}"
            yield f"{variable}.x = [backend.y[{port}]]"

    def _inputs(self, index: int, node: Node) -> Iterator[str]:
        variable, record = self.nodes[index], ops.OPS.get(node.op)
        sources = [edge and self._output(edge.producer, edge.output) for edge in self.flow.sources(index)]
        takes_list = node.kind == "concat" or (record and record.inputs.endswith("*") and len(sources) > 1)
        if takes_list and all(sources):
            yield f"{variable}.x = [{', '.join(map(str, sources))}]"
            return
        count = max(len(sources), len(record.inputs.rstrip("*")) if record else 0)
        numbered = ["x"] if count == 1 else [f"x{port + 1}" for port in range(count)]
        ports = record.input_ports if record and len(record.input_ports) == count else numbered
        yield from (f"{variable}.{port} = {source}" for port, source in zip(ports, sources, strict=False) if source)

    def _output(self, index: int, port: int | None) -> str:
        node, variable = self.graph.nodes[index], self.nodes[index]
        if port is None:
            raise refusal(f"its file does not say which output of `{node.name}` is read")
        if (record := ops.OPS.get(node.op)) and len(record.output_ports) == len(node.outputs):
            return f"{variable}.{record.output_ports[port]}"
        return f"{variable}.y[{port}]" if node.kind == "split" or len(node.outputs) > 1 else f"{variable}.y"

    def _tensor(self, variable: str, y: Tensor) -> Iterator[str]:
        if y.dtype:
            name = _DTYPES.get(y.dtype) or _identifier(y.dtype, "dtype").lower().removeprefix("dt_")
            yield f"{variable}.dtype = ascir.dtypes.{_identifier(name, 'dtype')}"
        if y.axes:
            yield f"{variable}.axis = {self._axes(y.axes)}"
        for field, sizes in (("size", y.repeats), ("strides", y.strides)):
            if sizes:
                yield f"{variable}.{field} = [{', '.join(map(self._size, sizes))}]"

    def _axes(self, names: Iterable[str]) -> str:
        if unknown := [name for name in names if name not in self.axes]:
            raise refusal(f"it has no axis {quote(unknown[0])}")
        return f"[{', '.join(self.axes[name] for name in names)}]"

    def _attr(self, name: str, value: Attr) -> str:
        if isinstance(value, RawAttr):
            raise InputError(f"no script can spell the value of the attribute {name}")
        if isinstance(value, Expr):
            bare = value.symbols or name == "offset"  # the binding takes no plain number for the other sizes
            return self._size(value) if bare else f"ascir.SizeExpr({self._size(value)})"
        return ascii(value)

    def _size(self, size: Expr) -> str:
        if not size.formula.known or (size.formula.value is not None and size.formula.as_int is None):
            raise InputError(f"no script can spell the size {quote(size.text)}")
        return self._formula(size.formula)

    def _formula(self, formula: Formula) -> str:
        if formula.value is not None:
            return str(formula.value)
        terms = sorted(formula.terms.items(), key=lambda term: (term[1] < 0, not term[0]))
        text = "".join(f" {'-' if c < 0 else '+'} {self._term(monomial, -c if c < 0 else c)}" for monomial, c in terms)
        return text[3:] if text.startswith(" +") else f"0{text}"

    def _term(self, monomial: Monomial, c: Number) -> str:
        above = [self._atom(atom) for atom, power in monomial for _ in range(power)]
        below = [self._atom(atom) for atom, power in monomial for _ in range(-power)]
        factors = above if c.numerator == 1 and above else [str(c.numerator), *above]
        if c.denominator != 1 and not monomial:
            factors = [f"ascir.SizeExpr({c.numerator})"]
        return " / ".join([" * ".join(factors), *below, *([str(c.denominator)] if c.denominator != 1 else [])])

    def _atom(self, atom: Atom) -> str:
        if not atom.args:
            return self.sizes[atom.name]
        first, *rest = map(self._formula, atom.args)
        if atom.name in _FUNCTIONS:
            for argument in rest:
                first = f"ascir.{atom.name}({first}, {argument})"
            return first
        spelled = {"": f"({first})", "Floor": f"(({first}) // 1)", "Ceiling": f"(0 - (0 - ({first})) // 1)"}
        if atom.name not in spelled:
            raise InputError(f"no script can spell the size {quote(atom.text)}")
        return spelled[atom.name]
