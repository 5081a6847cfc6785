"""A graph made ready to run: which buffers it touches, which nodes matter, and in which order they go."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from ascir_dump.analysis.arguments import numbered, outputs_read_back, stored_into
from ascir_dump.analysis.facts import Facts
from ascir_dump.engines import ops
from ascir_dump.engines.memory import Port
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.model import Edge, Stage
from ascir_dump.model.ops import OPS, letters
from ascir_dump.words import count


class Program:
    def __init__(self, facts: Facts, renamed: Mapping[Port, Port] | None = None, platform: str | None = None) -> None:
        """Finds its buffers. `renamed` turns the numbers in a sub-kernel's first dumps into those of the kernel."""
        self.facts = facts
        self.platform = platform or facts.arch
        ports = {index: Port("in", number) for index, number in numbered(facts, "Data", "ScalarData").items()}
        ports |= {index: Port("out", number) for index, number in numbered(facts, "Output").items()}
        ports |= {index: Port("workspace", node.name) for index, node in facts.of_op("Workspace").items()}
        ports |= {index: Port("out", number) for index, number in outputs_read_back(facts).items()}
        self.ports = {index: renamed.get(port, port) for index, port in ports.items()} if renamed else ports

    @cached_property
    def stores(self) -> dict[int, list[Port]]:
        """Each node that an Output or a Workspace takes, with the buffers that it goes to."""
        stores: dict[int, list[Port]] = {}
        for index, port in self.ports.items():
            if port.kind != "in":
                for producer in stored_into(self.facts, index):
                    stores.setdefault(producer, []).append(port)
        return dict(sorted(stores.items()))

    def stores_to(self, port: Port) -> list[int]:
        return [store for store, ports in self.stores.items() if port in ports]

    @cached_property
    def writes(self) -> set[Port]:
        return {port for ports in self.stores.values() for port in ports}

    @cached_property
    def reads(self) -> set[Port]:
        """The buffers that must come from outside."""
        live = self.facts.flow.upstream(self.stores)
        return {port for index, port in self.ports.items() if index in live} - self.writes

    @cached_property
    def results(self) -> list[Port]:
        """What it writes for others: its outputs, and the Workspaces that it does not read itself."""
        return sorted(self.writes - {self.ports[index] for index in self.order if index in self.ports}, key=str)

    def depends_on_inputs(self, port: Port) -> bool:
        """Whether the buffer's values depend on what the graph reads. Those of a fill do not."""
        above = self.facts.flow.upstream(self.stores_to(port))
        return not above.isdisjoint(self.ports)

    @cached_property
    def dtypes(self) -> dict[Port, set[str | None]]:
        """The dtypes that it reads each input as, and writes each output as."""
        found: dict[Port, set[str | None]] = {}
        for index in self.order:
            node, ports = self.facts.nodes[index], self.stores.get(index, [])
            if node.kind == "load":
                ports = [self.ports[i] for i in self.facts.flow.producers(index) if i in self.ports]
            if node.op in ("Data", "ScalarData"):
                ports = [self.ports[index]]
            for port in ports:
                found.setdefault(port, set()).add(node.outputs[0].dtype)
        return found

    @property
    def why_not_tiled(self) -> str | None:
        if self.facts.cube_tiled:
            return "the loops of a cube kernel follow tiling data that no dump holds"
        if "IndirectLoad" in self.facts.ops:
            return "the nodes around an IndirectLoad have roles that no dump records"
        if "Bucketize" in self.facts.ops:
            return "we do not know how the boundaries of a Bucketize are tiled"
        return "it is not tiled yet" if self.facts.stage == Stage.UNSCHEDULED else None

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Gives an error that is raised inside it this graph's file, and the line of its node."""
        try:
            yield
        except CannotRunError as error:
            named = [index for name in error.nodes for index in self.facts.flow.named.get(name, ())]
            error.file, error.line = self.facts.dump.file, self.facts.dump.line_of(named[0]) if named else None
            raise

    def sources(self, index: int) -> list[Edge]:
        node, edges = self.facts.nodes[index], self.facts.flow.sources(index)
        for port, edge in enumerate(edges):
            if edge is None:
                raise IllFormedError(f"input {port} of `{node.name}` is connected to nothing", node.name)
            if edge.output is None:
                producer = self.facts.nodes[edge.producer].name
                raise CannotRunError(f"the file does not record which output of `{producer}` is read")
        return list(filter(None, edges))

    def source_port(self, index: int, input_number: int = 0) -> Port:
        """The buffer that a node reads directly."""
        node, sources = self.facts.nodes[index], self.sources(index)
        if input_number >= len(sources) or sources[input_number].producer not in self.ports:
            raise IllFormedError(f"`{node.name}` does not read from a Data or a Workspace", node.name)
        return self.ports[sources[input_number].producer]

    @cached_property
    def order(self) -> list[int]:
        if not self.stores:
            raise CannotRunError("it writes no output")
        if "end" in self.facts.graph.unrecorded or "axes" in self.facts.graph.unrecorded:
            raise CannotRunError(self.facts.graph.omissions[0])
        for index in self.stores:
            if (node := self.facts.nodes[index]).kind != "store":
                raise IllFormedError(f"`{node.name}` goes to an output, but is not a Store", node.name)
        return self.needed_for(self.stores)

    def needed_for(self, wanted: Collection[int]) -> list[int]:
        """These nodes and all that they need, producers first. A Workspace's writers go before its readers."""
        order: dict[int, None] = {}
        for start in wanted:
            stack, open_nodes = [(start, self._needs(start))], {start}
            while stack:
                index, needs = stack[-1]
                if (need := next(needs, None)) is None:
                    order[index] = None
                    open_nodes.discard(stack.pop()[0])
                elif need in open_nodes:
                    name = self.facts.nodes[need].name
                    raise IllFormedError(f"`{name}` depends on its own result", name)
                elif need not in order:
                    open_nodes.add(need)
                    stack.append((need, self._needs(need)))
        return list(order)

    def _needs(self, index: int) -> Iterator[int]:
        node = self.facts.nodes[index]
        if node.op not in ops.KNOWN:
            raise ops.no_meaning(node)
        op = OPS[node.op]
        if len(node.outputs) != len(letters(op.outputs, max(len(node.outputs), 1))):
            problem = f"`{node.name}` has {count(len(node.outputs), 'output')}, which {node.op} cannot give"
            raise IllFormedError(problem, node.name)
        has_fixed_inputs = node.kind in ("store", "reduce", "split", "elementwise", "broadcast", "transpose")
        if has_fixed_inputs and len(node.inputs) != len(op.inputs):
            problem = f"`{node.name}` has {count(len(node.inputs), 'input')}, which {node.op} cannot take"
            raise IllFormedError(problem, node.name)
        if node.op in ("Data", "ScalarData") and node.inputs:
            raise IllFormedError(f"`{node.name}` is an input of the kernel, but has an operand", node.name)
        in_order = self.facts.stage > Stage.UNSCHEDULED
        for edge in self.sources(index):
            if in_order and edge.producer > index and self.facts.nodes[edge.producer].kind != "buffer":
                producer = self.facts.nodes[edge.producer].name
                raise IllFormedError(f"`{node.name}` reads `{producer}`, which only runs after it", node.name, producer)
            yield edge.producer
        if node.op == "Workspace":
            yield from self.stores_to(self.ports[index])
