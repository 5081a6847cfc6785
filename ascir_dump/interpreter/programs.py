"""The dumps of a compile as programs that agree on what each buffer is called."""

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.interpreter.memory import Port
from ascir_dump.interpreter.program import Program
from ascir_dump.model import labels


class Programs:
    def __init__(self, compile: Compile) -> None:
        self.compile = compile
        self._programs: dict[CompileDump, Program] = {}

    def __getitem__(self, dump: CompileDump) -> Program:
        if dump not in self._programs:
            self._programs[dump] = Program(dump.facts, self._kernels_ports(dump))
        return self._programs[dump]

    def _kernels_ports(self, dump: CompileDump) -> dict[Port, Port]:
        """A sub-kernel's first dumps number their own buffers. Later dumps have the kernel's, under the same names."""
        if len(self.compile.files.graphs) < 2 or not _is_first(dump):
            return {}
        later = dump
        while _is_first(later) and later.children:
            later = later.children[0]
        outer = {later.facts.nodes[index].name: port for index, port in Program(later.facts).ports.items()}
        # An edge between two sub-kernels has become a Workspace, which is known by its Store or Load.
        by_user = {
            later.facts.nodes[user].name: port
            for index, port in Program(later.facts).ports.items()
            for user in (*later.facts.flow.producers(index), *later.facts.flow.consumers(index))
        }
        renamed = {}
        for index, port in Program(dump.facts).ports.items():
            users = dump.facts.names((*dump.facts.flow.producers(index), *dump.facts.flow.consumers(index)))
            known = (outer.get(dump.facts.nodes[index].name), *map(by_user.get, users))
            renamed[port] = next(filter(None, known), port)
        return renamed


def _is_first(dump: CompileDump) -> bool:
    return dump.label in labels.FIRST_LABELS or dump.facts.dump.script
