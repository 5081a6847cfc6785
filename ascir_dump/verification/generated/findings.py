"""Turn what is wrong with a kernel's C++ into findings that a user can act on."""

import re
from collections.abc import Sequence
from os.path import basename, dirname

from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.kernels import SCRIPT
from ascir_dump.verification.faults import wrong_cell
from ascir_dump.verification.generated.blame import Culprit
from ascir_dump.verification.verdicts import FaultInCode, NumericFault

_GRAPH_NAME = re.compile(r"\w+(?=VfNode|_phase_[12]_graph)")


def described_faults(
    compile: Compile, joined: JoinedCode, culprits: Sequence[Culprit], earlier: Sequence[NumericFault]
) -> list[NumericFault]:
    """Candidates that go wrong in one way share a finding."""
    alike: dict[object, list[Culprit]] = {}
    for culprit in culprits:
        if not any(_is_shown_by(fault, joined, culprit) for fault in earlier):
            alike.setdefault(_kind(joined, culprit), []).append(culprit)
    return [_described(compile, joined, own, earlier) for own in alike.values()]


def _kind(joined: JoinedCode, culprit: Culprit) -> object:
    """What its line declares or calls, and its node. A node that the compiler has made is named after its graph."""
    start = next((action.words[0] for action in joined.source.actions_at(culprit.line) if action.words), "")
    return culprit.builds, *(_GRAPH_NAME.sub("", text) for text in (start, *culprit.finding.nodes[:1]))


def _files(joined: JoinedCode, culprit: Culprit) -> set[str]:
    return {joined.finals[candidate].file for candidate in culprit.candidates if candidate in joined.finals}


def _is_shown_by(fault: NumericFault, joined: JoinedCode, culprit: Culprit) -> bool:
    files = _files(joined, culprit)
    same_nodes = not set(culprit.finding.nodes).isdisjoint(fault.nodes)
    return culprit.builds and bool(files) and files <= set(fault.candidates) and same_nodes


def _described(
    compile: Compile, joined: JoinedCode, culprits: list[Culprit], earlier: Sequence[NumericFault]
) -> NumericFault:
    first, source = culprits[0], joined.source
    candidates = list(dict.fromkeys(candidate for culprit in culprits for candidate in culprit.candidates))
    function, mismatch = source.function_at(first.line), first.finding.mismatch
    in_graph = any(not _files(joined, first).isdisjoint(fault.candidates) for fault in earlier)
    has_dumps = bool(candidates) and all(candidate in joined.finals for candidate in candidates)
    hits = {culprit.in_real_launch for culprit in culprits}
    return NumericFault(
        file=source.file,
        line=first.line,
        stage="codegen",
        graph=function.name if function else source.name,
        nodes=list(dict.fromkeys(first.finding.nodes))[:3],
        message=first.finding.message,
        level="kernel",
        cell=wrong_cell(mismatch) if mismatch else None,
        set=dict(first.finding.sizes),
        candidates=[joined.finals[c].file if c in joined.finals else c.id for c in candidates],
        all_candidates=len(source.candidates),
        run=_run_command(compile, joined, first),
        code=source.text_at(first.line),
        generated=FaultInCode(
            candidate=first.candidates[0].id if first.candidates else None,
            builds=first.builds,
            other_lines=sorted({culprit.line for culprit in culprits} - {first.line}),
            graph_is_right=not in_graph if has_dumps else None,
            in_real_launch=True if True in hits else False if hits == {False} else None,
            reads_junk=first.reads_junk,
        ),
    )


def _run_command(compile: Compile, joined: JoinedCode, culprit: Culprit) -> list[str]:
    if not culprit.builds:
        return []
    graph, code = compile.files.files[-1].path, joined.source.file
    if compile.is_tree:
        apart = [] if dirname(code) == compile.files.folder else [code]
        command = ["run", compile.files.folder or ".", *apart, "--kernel", compile.name]
    else:
        command = ["run", graph] if code.endswith(".py") and basename(graph) == SCRIPT else ["run", graph, code]
    command += ["--stage", culprit.candidates[0].id, "--generated"]
    if sizes := culprit.finding.sizes:
        command += ["--set", ",".join(f"{name}={value}" for name, value in sizes.items())]
    return command + (["--seed", str(culprit.seed)] if culprit.seed else [])
