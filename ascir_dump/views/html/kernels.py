"""What the page shows of one kernel: its candidates, its loop IR and C++ and, if there is room, its dumps."""

import json
import textwrap
from collections.abc import Iterable
from functools import partial
from os.path import basename
from typing import NamedTuple

from ascir_dump.compiles import CompileDump, Kernel
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.pytorch.steps import steps_of_nodes
from ascir_dump.documents.check import CheckDocument
from ascir_dump.documents.report import Details, KernelReport
from ascir_dump.documents.tiling.schema import CandidateTiling, LaunchTiling
from ascir_dump.errors import InputError
from ascir_dump.verification.verdicts import KernelVerdict
from ascir_dump.views.html.anonymous import NeutralNames, unquoted
from ascir_dump.views.html.dumps import caller_data, dump_data
from ascir_dump.views.html.paths import ModelPaths, without_folders
from ascir_dump.views.html.places import Json, Places, Tables, reworded
from ascir_dump.views.html.rows import kernel_row, node_marks
from ascir_dump.views.terminal import memory, tiling


def loop_ir_listing(kernel: Kernel, tables: Tables) -> tuple[Json | None, dict[CompileDump, dict[int, list[int]]]]:
    """Gives the loop bodies, and the lines of each node of the script. What cannot be read is for `verify` to tell."""
    pytorch = kernel.pytorch
    try:
        if pytorch is None or pytorch.loop_ir is None:
            return None, {}
        bodies = [node.body_text for node in pytorch.loop_ir.nodes]
        steps = steps_of_nodes(pytorch.graphs, pytorch.wirings[0].loop_ir if pytorch.wirings else pytorch.loop_ir)
    except InputError:
        return None, {}
    lines = {graph: {node: [step.line for step in own[node]] for node in own} for graph, own in steps.items()}
    runs = _runs(((line, textwrap.dedent(text)) for line, text in bodies), tables)
    return {"file": basename(pytorch.script.file), "runs": runs}, lines


def code_listings(code: JoinedCode | None, places: Places, tables: Tables) -> list[Json]:
    """Gives each candidate's function, the vector functions that it calls, and the kernel's entry."""
    if code is None:
        return []
    source, listings = code.source, []
    for candidate in source.candidates:
        own, final = candidate.function, code.finals.get(candidate)
        functions = [*source.vector_functions(own.callees), own, *source.dispatchers]
        listings.append(
            {
                "id": candidate.id,
                "file": basename(source.file),
                "dump": places.index[final] if final else None,
                "line": own.line,
                "runs": _runs(((function.line, function.text) for function in functions), tables),
            }
        )
    return listings


def _runs(texts: Iterable[tuple[int, str]], tables: Tables) -> list[Json]:
    return [
        {"line": line, "block": tables.block(without_folders(text).rstrip("\n").split("\n"))} for line, text in texts
    ]


class KernelPage(NamedTuple):
    name: str
    overview: Json
    details: str | None
    """JSON text, which the page parses when the kernel is opened."""
    check: CheckDocument
    numbers: KernelVerdict | None
    wastes: dict[str, str]
    """The page's wording of each waste that the ranking may quote."""


def kernel_page(survey: KernelReport, paths: ModelPaths, anonymize: bool) -> KernelPage:
    dumps, neutral = survey.kernel.dumps, NeutralNames(survey) if anonymize else None
    if neutral:
        survey, places = unquoted(survey), Places(dumps, paths, neutral.text)
    else:
        names = {own for dump in dumps for own in (dump.name, *dump.facts.flow.named) if own.startswith("/")}
        places = Places(dumps, paths, partial(without_folders, names=tuple(names)))
    details = survey.details and json.dumps(_details(survey, survey.details, places, neutral), separators=(",", ":"))
    row = reworded(kernel_row(survey, places), places.reword)
    candidates = (own for launch in survey.tiling.launches for own in launch.candidates)
    wastes = {waste: places.reword(waste) for own in candidates for waste in own.wastes}
    return KernelPage(survey.kernel.name, row, details, survey.check, survey.numbers, wastes)


def _details(survey: KernelReport, details: Details, places: Places, neutral: NeutralNames | None) -> Json:
    tables, index, marks = Tables(), places.index, node_marks(survey, places)
    loop_ir, steps = (None, {}) if neutral else loop_ir_listing(survey.kernel, tables)
    dumps: list[Json] = []
    callers: dict[CompileDump, Json] = {}
    for own in details.dumps:
        dump = own.dump
        calls = {node: body for node, facts in dump.facts.bodies.items() for body in dump.bodies if body.facts is facts}
        callers |= {body: caller_data(own.explanations[node]) for node, body in calls.items()}
        name = None if dump.is_body else dump.facts.dump.name
        links = {
            "stage": f"{name.seq:05} {name.label}" if name else own.step.title,
            "variant": survey.kernel.suffix(dump) if name else "",
            "parent": index[dump.parent] if dump.parent else None,
            "bodies": [{"node": node, "dump": index[body]} for node, body in calls.items()],
            "findings": marks.get(dump, []),
            "loopIrLines": steps.get(dump),
            "codeLines": {node: [line.line for line in lines] for node, lines in own.code.items()},
        }
        shown, explained = neutral.shown(own) if neutral else (dump.facts, own)
        dumps.append(dump_data(explained, shown, tables, places.reword) | links)
    for body, caller in callers.items():
        dumps[index[body]]["caller"] = caller
    passes = details.passes
    rows = zip(passes.candidates, memory.candidate_rows(passes.candidates)[1:], strict=True)
    smallest = [memory.SMALLEST] if any(c.total_formula for c in passes.candidates) else []
    listings = [] if neutral else code_listings(survey.kernel.code, places, tables)
    data = {
        "dumps": dumps,
        "loopIr": loop_ir,
        "listings": listings,
        "launches": [_launch(launch, survey, places) for launch in survey.tiling.launches],
        "candidates": [
            {
                "dump": places.position(c.file, c.graph),
                **dict(zip(("result", "group", "name", "bytes", "use"), row, strict=False)),
                "used": c.smallest_total_bytes,
                "ub": c.capacities[0].ub_bytes,
            }
            for c, row in rows
        ],
        "key": [memory.CANDIDATE_KEY, *smallest],
        "launchKey": [memory.CANDIDATE_KEY, tiling.NOT_MEASURED],
        "dropped": [places.position(file) for file in passes.dropped],
    }
    return {**tables.data(), **reworded(data, places.reword)}


def _launch(launch: LaunchTiling, survey: KernelReport, places: Places) -> Json:
    """Gives a launch's figures from `tiling`, with the terminal's sentences."""
    return launch.model_dump(include={"cores", "ub_limit", "least_read_bytes", "least_written_bytes", "warnings"}) | {
        "heading": tiling.launch_heading(launch),
        "facts": [*tiling.launch_facts(launch, names_log=False), *map(places.paths.text, launch.notes)],
        "faults": list(filter(None, [tiling.outcome_text(launch), *launch.faults])),
        "candidates": [_candidate(candidate, survey, places) for candidate in launch.candidates],
    }


def _candidate(candidate: CandidateTiling, survey: KernelReport, places: Places) -> Json:
    figures = {"chosen", "fits", "sizes_from", "cores", "ub_bytes", "read_bytes", "written_bytes", "cost", "wastes"}
    return candidate.model_dump(include=figures) | {
        "dump": places.position(candidate.file) if candidate.has_dump else None,
        "name": f"{candidate.id} {candidate.title}".strip(),
        "wrong": _wrong_at(candidate, survey),
        "facts": tiling.candidate_facts(candidate, in_full=bool(candidate.chosen)),
    }


def _wrong_at(candidate: CandidateTiling, survey: KernelReport) -> bool | None:
    """Tells whether a fault shows at this candidate's sizes. None if it has none, or if that was not tried."""
    faults = [fault for fault in survey.numbers.faults if candidate.file in fault.candidates] if survey.numbers else []
    outcomes = {
        next(
            (own.wrong for own in fault.tiles if (own.candidate, own.sizes) == (candidate.file, candidate.sizes)), None
        )
        for fault in faults
    }
    if True in outcomes:
        return True
    return False if outcomes == {False} else None
