"""The commands that need no numbers, each giving the document that its `--json` prints."""

from typing import get_args

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.analysis.facts import Facts
from ascir_dump.checks import RuleFault, Unchecked
from ascir_dump.compiles.selection import only_graph
from ascir_dump.documents.check import CheckDocument, check_document
from ascir_dump.documents.explain import ExplainDocument, explain_document
from ascir_dump.documents.list import ListDocument, Order, list_document
from ascir_dump.documents.memory import MemoryDocument, memory_document
from ascir_dump.documents.passes import PassesDocument, passes_document
from ascir_dump.documents.tiling.build import tiling_document
from ascir_dump.documents.tiling.schema import TilingDocument
from ascir_dump.documents.trace import TraceDocument, trace_document
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.library.sources import Path, Source, request_for
from ascir_dump.model import AscGraph, Target
from ascir_dump.rewrites.anonymizing import anonymized
from ascir_dump.rewrites.slicing import checked_slice, is_from_pytorch, refuse_if_tiled
from ascir_dump.words import listing
from ascir_dump.writers.script import script_lines


def check(
    graph: AscGraph, sizes: Bindings | None = None, arch: str | None = None
) -> tuple[list[RuleFault], list[Unchecked]]:
    """Gives what is provably wrong with one graph, and what could not be checked."""
    refuse_unknown(sizes or {}, Facts(graph).symbols, "sizes")
    document = check_all(graph, sizes, arch)
    return document.findings, document.unchecked


def check_all(
    source: Source, sizes: Bindings | None = None, arch: str | None = None, *, log: Path | None = None, workers: int = 1
) -> CheckDocument:
    """Checks a graph, a kernel or a whole folder."""
    return check_document(request_for(source, sizes, Target(arch), log, workers=workers))


def passes(source: Source, *, workers: int = 1) -> PassesDocument:
    return passes_document(request_for(source, workers=workers))[0]


def memory(
    source: Source,
    sizes: Bindings | None = None,
    arch: str | None = None,
    *,
    ub_size: int | None = None,
    cores: int | None = None,
    log: Path | None = None,
    fit: str | None = None,
) -> MemoryDocument:
    return memory_document(request_for(source, sizes, Target(arch, ub_size, cores), log), fit)


def tiling(
    source: Source,
    sizes: Bindings | None = None,
    arch: str | None = None,
    *,
    ub_size: int | None = None,
    cores: int | None = None,
    log: Path | None = None,
    profile: Path | None = None,
) -> TilingDocument:
    return tiling_document(request_for(source, sizes, Target(arch, ub_size, cores), log, profile=profile))


def list_kernels(
    source: Source,
    sizes: Bindings | None = None,
    *,
    log: Path | None = None,
    profile: Path | None = None,
    sort: Order | None = None,
    workers: int = 1,
) -> ListDocument:
    """Lists the kernels, with their source lines, buffers and times."""
    if sort not in (None, *get_args(Order)):
        raise InputError(f"sort must be one of {listing(get_args(Order))}")
    return list_document(request_for(source, sizes, log=log, workers=workers, profile=profile), order=sort)


def trace(
    source: Source,
    sizes: Bindings | None = None,
    arch: str | None = None,
    *,
    stage: str | None = None,
    log: Path | None = None,
    core: int = 0,
    unroll: bool = False,
    max_trip_count: int = 64,
) -> TraceDocument:
    return trace_document(
        request_for(source, sizes, Target(arch), log, stage), core, max_trip_count if unroll else None
    )


def explain(
    source: Source, node: str, sizes: Bindings | None = None, *, stage: str | None = None, log: Path | None = None
) -> ExplainDocument:
    return explain_document(request_for(source, sizes, log=log, stage=stage), node)


def slice(source: Source, node: str, depth: int | None = None) -> AscGraph:
    """Cuts out the node and what feeds it, `depth` steps back. Of a kernel, it takes the first stage."""
    return checked_slice(only_graph(request_for(source).pick("first", "line")), node, depth).graph


def to_py(source: Source) -> str:
    """Writes a script that builds the graph and compiles it."""
    picked = request_for(source).pick("first", "line")
    refuse_if_tiled(dump := only_graph(picked), "a script")
    return "\n".join([*script_lines(dump.facts.graph, is_from_pytorch(picked.kernel)), ""])


def anonymize(graph: AscGraph) -> AscGraph:
    """Gives the graph with neutral names for itself and its nodes."""
    return anonymized([graph])[0]
