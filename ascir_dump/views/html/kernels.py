"""What the page shows of one kernel: its row, its findings, its candidates and, if there is room, its dumps."""

import json
import shlex
from os.path import basename
from typing import NamedTuple

from ascir_dump.compiles.compile import CompileDump
from ascir_dump.documents.check import CheckDocument
from ascir_dump.documents.report import Details, Survey
from ascir_dump.documents.tiling.schema import LaunchTiling
from ascir_dump.verification.verdicts import KernelVerdict, NumericFault
from ascir_dump.views.html.dumps import caller_data, dump_data
from ascir_dump.views.html.tables import Json, Tables
from ascir_dump.views.terminal import check, memory, tiling, verify
from ascir_dump.views.terminal import list as listed
from ascir_dump.views.terminal.code import short_statement
from ascir_dump.views.terminal.tables import dump_title
from ascir_dump.words import printable

NOT_RUN = "The numbers were not checked, because of --no-verify."


class KernelPage(NamedTuple):
    overview: Json
    details: str | None
    """JSON text, which the page parses when the kernel is opened."""
    check: CheckDocument
    numbers: KernelVerdict | None
    launched: bool


def kernel_page(survey: Survey) -> KernelPage:
    page = _Builder(survey)
    details = survey.details and json.dumps(page.details(survey.details), separators=(",", ":"))
    return KernelPage(page.overview(), details, survey.check, survey.numbers, survey.launched)


def _place_in_code(fault: NumericFault) -> list[str]:
    return [f"{basename(fault.file)}:{fault.line}: {short_statement(fault.code or '')}"] if fault.generated else []


class _Builder:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.dumps = survey.compile.dumps
        self.positions: dict[tuple[str, str | None], int] = {}
        for position, dump in enumerate(self.dumps):
            self.positions[dump.file, dump.name] = position
            self.positions.setdefault((dump.file, None), position)

    def _position(self, file: str, graph: str | None = None) -> int:
        return self.positions.get((file, graph), self.positions[file, None])

    def _position_of(self, fault: NumericFault) -> int:
        """A fault in a file that is no graph is shown at its first candidate, or else at the first graph."""
        known = (file for file in (fault.file, *fault.candidates) if (file, None) in self.positions)
        return next((self._position(file, fault.graph) for file in known), 0)

    def overview(self) -> Json:
        row, numbers = self.survey.row, self.survey.numbers
        wrong, lossy = (len(numbers.faults), len(numbers.warnings) + len(numbers.code_warnings)) if numbers else (0, 0)
        return {
            "name": printable(row.kernel),
            "errors": row.errors + wrong,
            "warnings": row.warnings + lossy,
            "findings": listed.findings(row),
            "numbers": numbers.verdict if numbers else "not run",
            "arch": self.survey.compile.arch or "",
            "nodes": row.nodes,
            "candidates": row.candidates,
            "workspace": row.workspace,
            "ub": row.ub_bytes,
            "signature": listed.signature(row),
            "ops": "; ".join(filter(None, [listed.operations(row), listed.aten(row)])),
            "allOps": row.ops,
            "verdict": check.summary(self.survey.check),
            "numbersVerdict": verify.kernel_summary(numbers) if numbers else NOT_RUN,
            "faults": self._wrong_numbers() + self._ill_formed(),
            "doubts": self._doubts(),
        }

    def _ill_formed(self) -> list[Json]:
        return [
            {
                "severity": fault.severity,
                "title": f"{fault.severity}[{fault.first.rule}]",
                "message": fault.first.message,
                "evidence": fault.first.evidence,
                "notes": check.spread(fault),
                "help": fault.first.help,
                "dump": self._position(fault.first.file, fault.first.graph),
                "node": printable(fault.first.nodes[0]) if fault.first.nodes else None,
            }
            for fault in self.survey.check.faults
        ]

    def _wrong_numbers(self) -> list[Json]:
        if (numbers := self.survey.numbers) is None:
            return []
        faults = [
            {
                "severity": "error",
                "title": "wrong generated code" if fault.generated else "wrong numbers",
                "message": fault.message,
                "evidence": [*_place_in_code(fault), *([verify.wrong_cell_text(fault.cell)] if fault.cell else [])],
                "picture": fault.cell and {"buffer": fault.cell.buffer, "rows": fault.cell.picture},
                "notes": verify.fault_notes(fault),
                "help": f"ascir-dump {shlex.join(map(basename, fault.run))}" if fault.run else None,
                "dump": self._position_of(fault),
                "node": printable(fault.nodes[0]) if fault.nodes else None,
            }
            for fault in numbers.faults
        ]
        return faults + [
            {
                "severity": "warning",
                "title": "lost precision",
                "message": verify.warning_text(warning),
                "evidence": [],
                "notes": [],
                "help": None,
                "dump": self._position(warning.file),
                "node": printable(warning.nodes[0]),
            }
            for warning in numbers.warnings
        ]

    def _doubts(self) -> list[str]:
        doubts = [f"unchecked: {doubt.rule}: {doubt.graph}: {doubt.reason}" for doubt in self.survey.check.unchecked]
        doubts += [f"note: {note}" for note in self.survey.check.notes]
        if numbers := self.survey.numbers:
            doubts += [f"unverified: {dump_title(entry.file)}: {entry.reason}" for entry in numbers.unverified]
            doubts += [f"warning: {basename(w.file)}:{w.line}: {w.message}" for w in numbers.code_warnings]
            doubts += [f"note: {note}" for note in verify.kernel_notes(numbers)]
        return doubts

    def details(self, details: Details) -> Json:
        tables, index = Tables(), {dump: position for position, dump in enumerate(self.dumps)}
        dumps: list[Json] = []
        callers: dict[CompileDump, Json] = {}
        findings = self._findings()
        for survey in details.dumps:
            dump = survey.dump
            calls = {
                node: body for node, facts in dump.facts.bodies.items() for body in dump.bodies if body.facts is facts
            }
            callers |= {body: caller_data(survey.explanations[node]) for node, body in calls.items()}
            name = None if dump.is_body else dump.facts.dump.name
            links = {
                "stage": f"{name.seq:05} {name.label}" if name else survey.step.title,
                "variant": self.survey.compile.suffix(dump) if name else "",
                "parent": index[dump.parent] if dump.parent else None,
                "bodies": [{"node": node, "dump": index[body]} for node, body in calls.items()],
                "findings": findings.get(index[dump], []),
            }
            dumps.append(dump_data(survey, tables) | links)
        for body, caller in callers.items():
            dumps[index[body]]["caller"] = caller
        passes = details.passes
        rows = zip(passes.candidates, memory.candidate_rows(passes.candidates)[1:], strict=True)
        smallest = [memory.SMALLEST] if any(c.total_formula for c in passes.candidates) else []
        return tables.data() | {
            "dumps": dumps,
            "launches": [self._launch(launch) for launch in details.tilings],
            "candidates": [
                {
                    "dump": self._position(c.file, c.graph),
                    **dict(zip(("result", "group", "name", "bytes", "use"), row, strict=False)),
                    "used": c.smallest_total_bytes,
                    "ub": c.capacities[0].ub_bytes,
                }
                for c, row in rows
            ],
            "key": [memory.CANDIDATE_KEY, *smallest],
            "launchKey": [memory.CANDIDATE_KEY, tiling.NOT_MEASURED],
            "dropped": [self._position(file) for file in passes.dropped],
        }

    def _findings(self) -> dict[int, list[Json]]:
        """For each dump, what is to be marked on its nodes."""
        found: dict[int, list[Json]] = {}

        def add(position: int, severity: str, text: str, names: list[str]) -> None:
            nodes = [index for name in names for index in self.dumps[position].facts.flow.named.get(name, ())]
            found.setdefault(position, []).append({"severity": severity, "text": text, "nodes": nodes})

        for finding in self.survey.check.findings:
            text = f"{finding.severity}[{finding.rule}]: {finding.message}"
            add(self._position(finding.file, finding.graph), finding.severity, text, finding.nodes)
        for fault in self.survey.numbers.faults if self.survey.numbers else ():
            text = "; ".join(
                ["wrong numbers: " + fault.message, *([verify.wrong_cell_text(fault.cell)] if fault.cell else [])]
            )
            for file in dict.fromkeys((fault.file, *fault.also_in, *fault.candidates)):
                source = "in its generated code" if fault.generated else f"inherited from {dump_title(fault.file)}"
                inherited = "" if file in (fault.file, *fault.also_in) else f"{source}: "
                if (file, None) in self.positions:
                    add(self._position(file, fault.graph), "error", inherited + text, fault.nodes[:1])
        return found

    def _launch(self, launch: LaunchTiling) -> Json:
        least = None
        if launch.least_read_bytes is not None and launch.least_written_bytes is not None:
            least = launch.least_read_bytes + launch.least_written_bytes
        return {
            "heading": tiling.launch_heading(launch),
            "facts": [*tiling.launch_facts(launch), *launch.notes],
            "outcome": tiling.outcome_text(launch),
            "cores": launch.cores,
            "ub": launch.ub_limit,
            "leastBytes": least,
            "candidates": [
                {
                    "dump": self._position(c.file),
                    "name": f"{c.id} {c.title}".strip(),
                    "chosen": c.chosen,
                    "fits": c.fits,
                    "sized": c.sizes_from is not None,
                    "cores": c.cores,
                    "ub": c.ub_bytes,
                    "read": c.read_bytes,
                    "written": c.written_bytes,
                    "cost": c.cost,
                    "facts": tiling.candidate_facts(c, in_full=bool(c.chosen)),
                    "wastes": c.wastes,
                }
                for c in launch.candidates
            ],
        }
