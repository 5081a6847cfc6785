"""What the page shows, as JSON. The texts are those of the terminal views; the script only arranges them.

Most of a dump is the same as in the one before it, so lines, blocks of lines and drawings are each stored once, and
referred to by their position.
"""

import json
from collections.abc import Iterable
from itertools import groupby
from os.path import basename
from typing import Any

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.problems import Unreadable
from ascir_dump.documents.check import merged
from ascir_dump.documents.memory.schema import GraphMemory, QueueMemory
from ascir_dump.documents.report import DumpSurvey, Survey
from ascir_dump.views.drawing import edge_label, family
from ascir_dump.views.dump.loops import loop_view
from ascir_dump.views.dump.structure import structure_view
from ascir_dump.views.dump.style import OURS, Line
from ascir_dump.views.html.placement import place
from ascir_dump.views.terminal import check as findings
from ascir_dump.views.terminal import memory
from ascir_dump.views.terminal.explain import detail_lines
from ascir_dump.views.terminal.tables import number
from ascir_dump.words import bindings_text, printable

Json = dict[str, Any]

_EXPLAIN_WIDTH = 84
_EVERYWHERE = ("vectorized",)  # tiling does this to every node, so marking it would single out none


class _Tables:
    def __init__(self) -> None:
        self.texts: dict[str, int] = {}
        self.blocks: dict[tuple[int, ...], int] = {}
        self.shared: dict[str, int] = {}

    def text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def block(self, lines: Iterable[str]) -> int:
        return self.blocks.setdefault(tuple(map(self.text, lines)), len(self.blocks))

    def share(self, value: object) -> int:
        return self.shared.setdefault(json.dumps(value), len(self.shared))

    def view(self, lines: Iterable[Line]) -> int:
        """Pairs of a node (or -1) and the block of its lines."""
        runs = groupby(lines, key=lambda line: line[1])
        return self.share([[-1 if node is None else node, self.block(text for text, _ in run)] for node, run in runs])


def page_data(surveys: Iterable[Survey], unreadable: list[Unreadable]) -> Json:
    tables = _Tables()
    dumps: list[Json] = []
    kernels: list[Json] = []
    faults, checks = [], []
    for survey in surveys:
        rows: dict[tuple[str | None, str | None], int] = {}
        for dump in survey.dumps():
            rows[dump.step.file, dump.step.graph] = rows[dump.step.file, None] = len(dumps)
            dumps.append(
                _dump(dump, survey, tables) | {"kernel": len(kernels), "parent": rows.get((dump.step.parent, None))}
            )
        kernels.append(_kernel(survey, rows))
        checks.append(survey.check)
        faults += [
            fault.first.model_dump(include={"rule", "message", "help", "evidence", "nodes"})
            | {
                "severity": fault.severity,
                "notes": findings.spread(fault),
                "dump": rows[fault.first.file, fault.first.graph],
            }
            for fault in survey.check.faults
        ]
    check = merged(checks, unreadable, [])
    return {
        "verdict": findings.summary(check),
        "faults": faults,
        "unchecked": [f"{doubt.rule}: {doubt.graph}: {doubt.reason}" for doubt in check.unchecked],
        "unreadable": [f"{basename(file.file)}: {file.message}" for file in check.unreadable],
        "kernels": kernels,
        "dumps": dumps,
        "texts": list(map(printable, tables.texts)),
        "blocks": list(tables.blocks),
        "shared": list(map(json.loads, tables.shared)),
    }


def _kernel(survey: Survey, rows: dict[tuple[str | None, str | None], int]) -> Json:
    kernel = survey.kernel
    cells = memory.candidate_rows(kernel.candidates)[1:]
    return {
        "name": kernel.name,
        "candidates": [
            {
                "dump": rows[c.file, c.graph],
                "cells": row[:5],
                "used": c.smallest_total_bytes,
                "ub": c.capacities[0].ub_bytes,
            }
            for c, row in zip(kernel.candidates, cells, strict=True)
        ],
        "key": [memory.CANDIDATE_KEY, *[memory.SMALLEST] * any(c.total_formula for c in kernel.candidates)],
        "dropped": [rows[file, None] for file in kernel.dropped],
    }


def _dump(dump: DumpSurvey, survey: Survey, tables: _Tables) -> Json:
    """Only the file's name goes in: a report is sent to others, and the folders above it are not their business."""
    facts, step = dump.facts, dump.step
    marks = {name: "changed" for change in step.changes if change.kind not in _EVERYWHERE for name in change.nodes}
    marks |= {name: "added" for change in step.changes if change.kind == "added" for name in change.nodes}
    found = [f for f in survey.check.findings if (f.file, f.graph) == (step.file, step.graph)]
    return {
        "file": basename(step.file),
        "graph": step.graph,
        "title": step.title,
        "summary": step.summary,
        "changes": tables.block(change.message for change in step.changes),
        "marks": [[index, marks[node.name]] for index, node in enumerate(facts.nodes) if node.name in marks],
        "findings": [
            {
                "severity": finding.severity,
                "text": f"{finding.severity}[{finding.rule}]: {finding.message}",
                "nodes": [index for name in finding.nodes for index in facts.flow.named.get(name, ())],
            }
            for finding in found
        ],
        "nodes": tables.share([[tables.text(node.name), node.op, family(node)] for node in facts.nodes]),
        "drawing": tables.share(_drawing(facts)),
        "loops": tables.view(loop_view(facts, OURS)),
        "structure": tables.view(structure_view(facts, OURS, verbose=True)),
        "explain": tables.share([tables.block(detail_lines(e, _EXPLAIN_WIDTH)[1:]) for e in dump.explanations]),
        "memory": dump.memory and _memory(dump.memory, tables),
    }


def _drawing(facts: Facts) -> Json:
    flow = facts.flow
    placed = place(tuple(flow.producers_first), frozenset((edge.producer, edge.consumer) for edge in flow.edges))
    return {
        "points": placed.nodes,
        "edges": [
            [e.producer, e.consumer, e.input, edge_label(facts, e), placed.routes.get((e.producer, e.consumer))]
            for e in flow.edges
        ],
        "inputs": [len(node.inputs) for node in facts.nodes],
        "dangling": [[i, port, source.node] for i, port in flow.dangling if (source := facts.nodes[i].inputs[port])],
    }


def _memory(graph: GraphMemory, tables: _Tables) -> Json:
    given = [f"at {bindings_text(graph.set)}"] if graph.set else []
    smallest = [f"at the smallest tile ({', '.join(graph.unbound)} = 1)"] if graph.unbound else []
    return {
        "at": " and ".join(given + smallest) or "with constant sizes",
        "total": graph.smallest_total_bytes,
        "chips": [[c.arch, c.ub_bytes, memory.usage(graph, c)] for c in memory.distinct_chips(graph.capacities)],
        "extra": sum(extra.bytes for extra in graph.blocks + graph.reserve),
        "notes": graph.notes,
        "containers": [
            {
                "title": memory.container_title(c),
                "bytes": c.smallest_bytes,
                "slots": c.slots if isinstance(c, QueueMemory) else 1,
                "size": f"{number(c.smallest_bytes)} B",
                "formula": c.formula,
                "tenants": [
                    [
                        *(t.node, tables.text(t.name), t.first, t.last, t.smallest_bytes),
                        "scratch" if t.scratch else "in place" if t.in_place_of else "",
                        *(t.shares_with and tables.text(t.shares_with), t.pinned),
                    ]
                    for t in c.tenants
                ],
            }
            for c in (*graph.queues, *graph.buffers)
        ],
    }
