"""The lines of generated C++ that belong to a node."""

from ascir_dump.analysis.code_lines import nodes_by_line
from ascir_dump.compiles.code import JoinedCode, code_of
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.documents.explain.schema import CodeLine
from ascir_dump.errors import InputError
from ascir_dump.readers.cpp.source import VECTOR_FUNCTION


def usable_code(compile: Compile) -> JoinedCode | None:
    """The graph is explained whatever is wrong with the C++. That is for `verify` to tell."""
    try:
        return code_of(compile)
    except InputError:
        return None


def code_lines(code: JoinedCode | None, dump: CompileDump, index: int) -> list[CodeLine]:
    """A VectorFunc has its call and the calls in its function. A node of its body has those too."""
    if dump.is_body and dump.parent:
        body, dump = dump.facts, dump.parent
        index = next((caller for caller, own in dump.facts.bodies.items() if own is body), -1)
    candidate = next((own for own, final in code.finals.items() if final is dump), None) if code else None
    if code is None or candidate is None:
        return []
    source = code.source
    lines = [line for line, node in nodes_by_line(dump.facts, candidate.function).items() if node == index]
    for function in source.functions:
        if function.name.startswith(VECTOR_FUNCTION) and any(f"{function.name}(" in source.text_at(n) for n in lines):
            numbered = enumerate(function.text.split("\n"), function.line)
            lines += [line for line, text in numbered if "(vreg_" in text or " vreg_" in text.partition("(")[2]]
            break
    return [CodeLine(file=source.file, line=line, text=source.text_at(line)) for line in lines]
