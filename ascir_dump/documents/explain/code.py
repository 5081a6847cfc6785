"""The lines of generated C++ that belong to a node."""

from ascir_dump.analysis.code_lines import nodes_by_line
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.documents.explain.schema import CodeLine
from ascir_dump.readers.cpp.syntax import Action


def code_lines(code: JoinedCode | None, dump: CompileDump) -> dict[int, list[CodeLine]]:
    """By node. A VectorFunc has its call and the calls in its function. Each node of its body has those too."""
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
