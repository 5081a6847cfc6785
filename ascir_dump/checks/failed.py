"""One finding for a compile that failed: the message gives the possible causes, and the graph tells which it is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from os.path import basename

from ascir_dump.analysis.memory.fit import longest_row, whole_rows
from ascir_dump.checks import outside
from ascir_dump.checks.build_errors import Site, site_of
from ascir_dump.checks.findings import Logged, RuleFault, check_graph
from ascir_dump.checks.rule import RuleContext
from ascir_dump.checks.rules.binding import COMPILE_FAILED
from ascir_dump.compiles import CompileDump, Finding, Kernel
from ascir_dump.failures import suspects
from ascir_dump.failures.causes import CAUSES, MATCH, Cause, causes_of
from ascir_dump.failures.cures import GIVE_THE_CONSOLE, GIVE_THE_PLOG, upgrade_for
from ascir_dump.failures.messages import graphs_in
from ascir_dump.failures.nodes import input_nodes_for, named_nodes, spelled_nodes
from ascir_dump.failures.record import OUTSIDE_THE_COMPILER, Failure, Message, Phase
from ascir_dump.words import all_of, clip

_MOST_NODES = 3
_WHAT_HAPPENED: dict[Phase | None, str] = {
    "front-end": "the front end failed",
    "set-up": "the set-up is at fault",
    "input": "the compiler refused its input",
    "schedule": "scheduling failed",
    "codegen": "code generation failed",
    "tiling": "tiling failed",
    "build": "the generated C++ did not build",
    "crash": "the compile crashed",
    "device": "a kernel stopped on the device",
    None: "the compile failed",
}
_SAYS_NO_MORE = re.compile(
    r"Optimize fail|[Cc]odegen generate [\w ]+ fail[^:]*$|compile failed with|Failed to build asc|^NPU kernel .* failed"
)
_MAY_BE_ELSEWHERE = "the log does not show that a compile was running: with PYTHONFAULTHANDLER=1 it would"
_NO_GRAPH = "its graph is not here: give its asc_graph.py or its dumps too"
_NO_LINES = "for the lines of your model, run it with TORCH_COMPILE_DEBUG=1, and add torch_compile_debug/"
_REPORT = "keep these ops out of the fusion, and report the script and the log to the compiler's makers"


def failure_finding(failure: Failure, kernel: Kernel | None = None) -> RuleFault:
    """Explains a failure. `kernel` has its graphs, if any are at hand."""
    return _Inquiry(failure, kernel).diagnosis()


class _Inquiry:
    def __init__(self, failure: Failure, compile: Kernel | None) -> None:
        self.failure, self.compile, self.chips = failure, compile, compile.usual.chips() if compile else []
        self.inputs = [dump for dump in compile.dumps if dump.parent is None and not dump.is_body] if compile else []
        self.finals = [final.facts for final in compile.finals] if compile else []
        self.known = [(message, found) for message in failure.messages if (found := _causes(message, failure))]
        self.errors = [(dump, finding) for dump in self.inputs for finding in self._errors(dump)]
        self.errors += self._late_errors()
        self._site = cache(self._site_in)

    def _errors(self, dump: CompileDump) -> Iterator[RuleFault]:
        """Yields the errors of a graph. The compile has failed, so a refusal on one of the chips is enough."""
        for chips in [list(self.chips), *([chip] for chip in self.chips if len(self.chips) > 1)]:
            findings, _ = check_graph(RuleContext(dump, {}, chips, failed=True), "")
            yield from (finding for finding in findings if finding.severity == "error")

    def _late_errors(self) -> Iterator[tuple[CompileDump, RuleFault]]:
        """Yields the errors of the candidates that the log names, at the nodes of the input."""
        logged = {name for text in self.failure.texts for name in graphs_in(text)}
        for final in self.compile.finals if self.compile else ():
            first = final.root.facts
            for finding in self._errors(final) if final.name in logged else ():
                nodes = first.names(index for name in finding.nodes for index in input_nodes_for(name, first))
                yield final.root, finding.model_copy(update={"nodes": list(dict.fromkeys(nodes))})

    def diagnosis(self) -> RuleFault:
        is_compiler_too_old = any(dump.facts.dump.from_torch_npu for dump in self.inputs)  # for what it lacks
        for message, possible in self.known:
            if (cause := possible[0]).phase == "set-up" or (MATCH in cause.way_out and is_compiler_too_old):
                self.failure = replace(self.failure, phase="set-up")
                return self._fault(message, None, _of_cause(cause, message, []), cause)
        if self.failure.phase in OUTSIDE_THE_COMPILER:
            return self._outside_the_compiler()
        for message, possible in self.known:
            by_rule = (self._by_rule(message, cause) for cause in possible)
            by_suspects = (self._by_suspects(message, cause) for cause in possible)
            if found := next(filter(None, by_rule), None) or next(filter(None, by_suspects), None):
                return found
        says_little = self.failure.phase in ("crash", None) or not (self.known or self._first_cause())
        if says_little and (found := self._foreseen()):
            return found
        return self._by_message() if self.known else self._unknown()

    def _fault(
        self,
        said: Message,
        graph: CompileDump | None,
        found: Finding[str] | RuleFault,
        cause: Cause | None = None,
        notes: Sequence[str] = (),
        cause_known: bool = True,
    ) -> RuleFault:
        """Tells the failure by what a rule has found, or else by what the message means."""
        failure, phase = self.failure, self.failure.phase
        happened = "the generated C++ would not build" if failure.foreseen else _WHAT_HAPPENED[phase]
        needs_graph = not self.inputs and phase not in OUTSIDE_THE_COMPILER
        position = graph.facts.flow.named.get(found.nodes[0], [None])[0] if graph and found.nodes else None
        text = re.sub(r"^/\S*/", "", said.text)  # a build's own folder is gone by now
        site = self._site(graph).evidence if graph else []
        code = [said.code] if said.code and not any(line.endswith(said.code) for line in site) else []
        return RuleFault(
            rule=found.rule if isinstance(found, RuleFault) else COMPILE_FAILED,
            severity="error",
            file=graph.file if graph else said.file,
            line=graph.facts.dump.line_of(position) if graph else said.line,
            kernel=self.compile.name if self.compile else failure.kernel or basename(said.file),
            graph=graph.name if graph else "",
            nodes=list(found.nodes[:_MOST_NODES]),
            message=f"{happened}: {found.message}",
            help=found.help or "",
            evidence=[*found.evidence, *code, *site],
            phase=phase or (cause.phase if cause else "input"),
            logged=Logged(file=said.file, line=said.line, message=text),
            cause_known=cause_known,
            fixed_by=cause.fix if cause else None,
            notes=[*notes, _NO_GRAPH] if needs_graph else list(notes),
        )

    def _outside_the_compiler(self) -> RuleFault:
        failure = self.failure
        message, cause = (self.known[0][0], self.known[0][1][0]) if self.known else (failure.messages[0], None)
        found = outside.outside_finding(failure, message, cause, self.compile)
        lacks_lines = failure.phase == "front-end" and not (failure.logged or failure.source_lines or self.compile)
        notes = [_NO_LINES] if lacks_lines else []
        return self._fault(message, None, found, cause, notes, cause_known=cause is not None)

    def _by_rule(self, message: Message, cause: Cause) -> RuleFault | None:
        """Finds the fault that this cause's rules show: of several, the one at a node that the message names."""
        fitting = [(dump, finding) for dump, finding in self.errors if finding.rule in cause.rules.split()]
        for dump, finding in fitting:
            named = self._named(message, dump)
            if finding.rule == "unknown-platform" or not named or named[0] in finding.nodes:
                return self._fault(message, dump, finding, cause)
        # Of dtypes the message names the very node. Of shapes it often names a later one.
        return self._fault(message, *fitting[0], cause) if fitting and "dtype" not in cause.rules else None

    def _by_suspects(self, message: Message, cause: Cause) -> RuleFault | None:
        for dump in self.inputs:
            if cause.suspects and (nodes := dump.facts.names(cause.suspects(dump.facts, message.text))):
                named = [name for name in self._named(message, dump) if name in nodes]
                evidence = self._room(dump) if cause.suspects is suspects.row_keepers else []
                return self._fault(message, dump, _of_cause(cause, message, named or nodes, evidence), cause)
        return None

    def _room(self, dump: CompileDump) -> list[str]:
        rows = whole_rows(dump.facts)[:1]
        kept = [f"a row has {f'{row.length.as_int:,}' if row.length.as_int else row.length} elements" for row in rows]
        return [*kept, *filter(None, (longest_row(row, self.finals, chip) for row in rows for chip in self.chips))]

    def _foreseen(self) -> RuleFault | None:
        """Finds a fault in the graph that would stop this phase, for a log that names no cause."""
        phase = self.failure.phase
        rules = {rule for cause in CAUSES if phase in (cause.phase, None) for rule in cause.rules.split()}
        for dump, finding in sorted(self.errors, key=lambda error: error[1].rule not in rules):
            if finding.rule in rules or len(self.chips) == 1:
                note = "the log does not name the cause: this is what the graph shows"
                return self._fault(self.failure.messages[-1], dump, finding, notes=[note])
        return None

    def _by_message(self) -> RuleFault:
        """Explains the failure by its message alone, as the graph is not here or does not confirm it."""
        message, (cause, *others) = next((pair for pair in self.known if pair[1][0].fatal), self.known[0])
        if cause.rules == "unknown-platform" and self.inputs and others:
            cause, *others = others
        if self.inputs or self.failure.phase == "crash":
            usual = f"in other compiles this message has meant that {cause.reason}"
            return self._unknown(message, [usual])
        notes = [f"in an older CANN it also meant that {other.reason}" for other in others if other.fix]
        return self._fault(message, None, _of_cause(cause, message, self._blamed()[1]), cause, notes)

    def _unknown(self, known: Message | None = None, notes: Sequence[str] = ()) -> RuleFault:
        """Gives the deepest error and its nodes, and no guess."""
        graph, nodes = self._blamed()
        if self.failure.phase == "crash" and not (self.failure.logged or self.failure.script_line):
            notes = [*notes, _MAY_BE_ELSEWHERE]
        at = f", at {all_of(f'`{name}`' for name in nodes[:_MOST_NODES])}" if nodes else ""
        first = known or self._first_cause()
        if first and self.failure.phase == "build":
            found = Finding(nodes, clip(first.text.rpartition("error: ")[2], outside.LONGEST_QUOTE) + at, _REPORT)
        elif first:
            problem = "the cause is not known" if known else "the message is unknown to ascir-dump"
            found = Finding(nodes, problem + at, _REPORT)
        else:
            help = GIVE_THE_CONSOLE if self.failure.phase in ("tiling", "build") else _REPORT
            in_plog = self.failure.phase in ("schedule", "codegen", None) and not self.failure.logged
            found = Finding(nodes, "the log does not say why", GIVE_THE_PLOG if in_plog else help)
        return self._fault(first or self.failure.messages[-1], graph, found, notes=notes, cause_known=False)

    def _first_cause(self) -> Message | None:
        """The first message that says more than that the phase has failed."""
        telling = (said for said in self.failure.messages if said.text and not _SAYS_NO_MORE.search(said.text))
        return next((message for message in telling if message.source or self.failure.phase != "crash"), None)

    def _named(self, message: Message, dump: CompileDump) -> list[str]:
        return dump.facts.names(named_nodes(message, dump.facts, self.finals) or self._site(dump).nodes)

    def _site_in(self, dump: CompileDump) -> Site:
        if self.failure.phase != "build" or self.compile is None:
            return Site([], [])
        return site_of(self.failure.messages, dump.facts, self.compile.code)

    def _blamed(self) -> tuple[CompileDump | None, list[str]]:
        """Finds the first nodes that any message names, or else the node at whose line the script stopped."""
        messages = self.failure.messages
        if not self.inputs:
            return None, next(filter(None, map(spelled_nodes, messages)), [])
        for message in messages:
            for dump in self.inputs:
                if named := self._named(message, dump):
                    return dump, named
        dump, line = self.inputs[0], self.failure.script_line
        source = dump.facts.dump
        if self.failure.phase == "input" and line and source.script and source.file != messages[-1].file:
            above = [index for index, start in enumerate(source.node_lines) if start <= line]
            return dump, dump.facts.names(above[-1:] if len(above) < len(source.node_lines) else [])
        return dump, []


def _causes(message: Message, failure: Failure) -> list[Cause]:
    """Gives the causes that fit the phase. The words of the device or front end mean other things in a compile."""
    apart = ("device", "front-end")
    possible = causes_of(message.text)
    if failure.phase in apart:
        return [cause for cause in possible if cause.phase in (failure.phase, "set-up")]
    return [cause for cause in possible if cause.phase not in apart]


def _of_cause(cause: Cause, message: Message, nodes: list[str], evidence: Sequence[str] = ()) -> Finding[str]:
    at = f" ({', '.join(f'`{name}`' for name in nodes[:_MOST_NODES])})" if nodes else ""
    way_out = "; or ".join(filter(None, [upgrade_for(cause.fix), cause.way_out]))
    return Finding(nodes, cause.reason_for(message.text) + at, way_out, evidence)
