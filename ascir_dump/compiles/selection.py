"""Pick the kernels that `--kernel` names, and the dumps that `--graph` and `--stage` name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from os.path import basename
from pathlib import PurePath
from typing import NamedTuple

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.files import KernelFiles
from ascir_dump.compiles.inventory import Inventory
from ascir_dump.compiles.kernel import Kernel
from ascir_dump.errors import InputError
from ascir_dump.model import labels
from ascir_dump.model.names import candidate_id, kernel_stem, normal_name, own_suffix
from ascir_dump.readers.source import is_archive
from ascir_dump.words import did_you_mean, listing, quote


def keep_kernels(queries: Sequence[str], *sides: Inventory) -> Sequence[Inventory]:
    """Drops the kernels that no query names, and what belongs to no kernel. A query has to match on one side only."""
    if not queries:
        return sides
    kernels = [(kernel, *_names(kernel)) for side in sides for kernel in side.kernels]
    kept = {id(kernel) for query in queries for kernel in _matches(query, kernels, sides[0].paths[0])}
    return [
        replace(
            side,
            kernels=tuple(kernel for kernel in side.kernels if id(kernel) in kept),
            dropped=tuple(kernel.name or "" for kernel in side.kernels if id(kernel) not in kept),
            failures=(),
            models=(),
        )
        for side in sides
    ]


def _names(kernel: KernelFiles) -> tuple[str, set[str]]:
    """Gives a kernel's name, and those of its graphs."""
    if kernel.name is not None and kernel.graphs:
        return kernel.name, {*kernel.graphs, *(file.name.graph for file in kernel.files if file.name)}
    read = Compile(kernel, "first")
    return read.name, {basename(kernel.files[0].path), *(dump.name for dump in read.dumps)}


def _matches(query: str, kernels: list[tuple[KernelFiles, str, set[str]]], path: str) -> list[KernelFiles]:
    place = re.fullmatch(r"(.+):([0-9]{1,9})", query)
    if place and (made := [kernel for kernel, _, _ in kernels if _comes_from(kernel, place[1], int(place[2]))]):
        return made
    if globbed := [kernel for kernel, name, _ in kernels if fnmatchcase(name, query)]:
        return globbed
    stem = kernel_stem(query)
    for matches in (
        [(kernel, name) for kernel, name, _ in kernels if stem and normal_name(name) == normal_name(query)],
        [(kernel, name) for kernel, name, graphs in kernels if query in graphs or normal_name(query) in graphs],
        [(kernel, name) for kernel, name, _ in kernels if query and name.startswith(query)],
        [(kernel, name) for kernel, name, _ in kernels if stem and normal_name(name) == stem],
    ):
        if len(names := list(dict.fromkeys(name for _, name in matches))) > 1:
            if "_" not in query and all(_has_word(name, query) for name in names):
                break
            raise InputError(f"--kernel {quote(query)} matches {len(names)} kernels: {listing(names, 12)}", file=path)
        if matches:
            return [kernel for kernel, _ in matches]
    if worded := [kernel for kernel, name, _ in kernels if _has_word(name, query) or _has_op(kernel, query)]:
        return worded
    if place:
        raise InputError(f"no kernel comes from {quote(query)}; `list` shows the lines of each", file=path)
    hint = did_you_mean(query, (name for _, name, _ in kernels))
    raise InputError(f"no kernel is named {quote(query)}; {hint}", file=path)


def names_matching(queries: Sequence[str], names: Sequence[str], path: str) -> list[str]:
    """Keeps the names that the queries match, for kernels of which only the names are known."""
    kept: set[str] = set()
    for query in queries:
        near = [name for name in names if name.startswith(query) or _has_word(name, query)]
        if not (matches := [name for name in names if fnmatchcase(name, query)] or near):
            raise InputError(f"no kernel is named {quote(query)}; {did_you_mean(query, names)}", file=path)
        kept.update(matches)
    return [name for name in names if name in kept]


def _has_word(name: str, query: str) -> bool:
    """Whether a name has these words in a row. The last may be the start of the name's hash."""
    words = query.lower().strip("_")
    ending = "" if re.search(r"(^|_)[0-9a-f]{4,}$", words) else "_"
    return bool(words) and f"_{words}{ending}" in f"_{name.lower()}_"


def _has_op(kernel: KernelFiles, query: str) -> bool:
    """Whether its first graphs have this op, or stand for this ATen op."""
    roots = [root.facts for root in Compile(kernel, "first").roots]
    known = {op.lower() for facts in roots for op in (*facts.ops, *facts.dump.aten_ops)}
    return not known.isdisjoint((query.lower(), f"aten.{query.lower()}", f"aten._{query.lower()}"))


def _comes_from(kernel: KernelFiles, file: str, line: int) -> bool:
    """Whether a kernel comes from this line of the model. `file` is the end of the path that PyTorch recorded."""
    wanted, origins = PurePath(file).parts, Kernel(kernel, "first").source_lines if kernel.model else []
    paths = (PurePath(origin.file).parts for origin in origins if origin.line == line)
    return any(parts[-len(wanted) :] == wanted for parts in paths)


def only_kernel(found: Inventory) -> KernelFiles:
    if len(found.kernels) > 1:
        names = list(dict.fromkeys(_names(kernel)[0] for kernel in found.kernels))
        if len(names) == 1:
            folders = listing((kernel.folder for kernel in found.kernels), 3)
            problem = f"holds {len(found.kernels)} compiles of {names[0]}: give the folder of one ({folders})"
        else:
            problem = f"holds {len(found.kernels)} kernels: pick one with --kernel ({listing(names)})"
        raise InputError(problem, file=found.paths[0])
    if not found.kernels:
        raise no_dumps(found)
    return found.kernels[0]


def no_dumps(found: Inventory) -> InputError:
    if found.unreadable:
        return found.unreadable[0].error
    if found.failures:
        problem = "tells of a failed compile, and holds no graph: `check` explains it"
        return InputError(problem, file=found.failures[0].file)
    if run := next((file for file in found.open if file.path in found.recorded_runs), None):
        needs = "the model must run under torch.compile with torch_npu"
        why = "the run failed before it compiled one, and `check` tells more" if found.failed_runs else needs
        return InputError(f"is a recording with no fused kernel: {why}", file=run.folder or ".")
    if stray := next((log.stray for log in found.searched if log.stray), None):
        problem = "holds no graph, and no compile ends in its errors: if it is cut off, give the whole log"
        return InputError(problem, stray.line, stray.file)
    if file := next((file for file in found.files.values() if file.is_named or is_archive(file.path)), None):
        return InputError(file.reason or "holds no graph: give the dumps or the script too", file=file.path)
    return InputError("holds no dumps: expected ascgraph_*.txt or asc_graph.py in it or below it", file=found.paths[0])


def named_graphs(dumps: list[CompileDump], graph: str | None) -> list[CompileDump]:
    chosen = [dump for dump in dumps if graph in (None, dump.name)]
    if graph is not None and dumps and not chosen:
        hint = did_you_mean(graph, (dump.name for dump in dumps))
        raise InputError(f"no graph is named {quote(graph)}; {hint}", file=dumps[0].file)
    return chosen


def at_stage(compile: Compile, stage: str) -> list[CompileDump]:
    """Picks by counter (`9`), label (`AfterDoTiling`), candidate (`S0G0C1`), tiling (`B0Y1`), `first` or `final`."""
    dumps = [dump for dump in compile.given if not dump.is_body]
    if stage in ("first", "final"):
        chosen = compile.roots if stage == "first" else compile.finals
    elif re.fullmatch(r"[0-9]{1,12}", stage):
        chosen = [dump for dump in compile.given if (name := dump.facts.dump.name) and name.seq == int(stage)][:1]
    elif re.fullmatch(r"(S[0-9]+)?(G[0-9]+)?(C[0-9]+)?", stage):
        chosen = [dump for dump in compile.finals if id_parts(stage) <= id_parts(str(candidate_id(dump.name)))]
    else:
        chosen = [dump for dump in dumps if dump.label == stage]
        chosen = chosen or [dump for dump in dumps if f"_{dump.name}".endswith(f"_{stage}")]
    if not chosen:
        ids = [str(candidate_id(dump.name) or own_suffix(dump.name, compile.stem(dump))) for dump in compile.finals]
        known = ["first", *ids, *(dump.label for dump in dumps if dump.label and dump.label != labels.FINAL)]
        problem = f"{compile.name} has no stage {quote(stage)}; {did_you_mean(stage, known)}"
        raise InputError(problem, file=compile.files.folder or None)
    return chosen


def id_parts(text: str) -> set[str]:
    """Splits a candidate's id, or a piece of one: `G0C1` has `G0` and `C1`."""
    return set(re.findall(r"[SGC][0-9]+", text))


class Picked(NamedTuple):
    """The graphs that a command for single graphs is to work on."""

    kernel: Kernel
    dumps: list[CompileDump]
    named: bool
    """Whether the user named them, and did not leave the choice to the command."""


def pick(kernel: Kernel, default: str) -> Picked:
    """Picks a file's graphs, or a folder's at --stage or else at `default`, which is "first", "final" or "all"."""
    graph, stage, is_folder = kernel.settings.graph, kernel.settings.stage, kernel.files.is_folder
    if stage is not None and not is_folder:
        file = next(file.path for file in kernel.files.files if file.given)
        raise InputError("--stage picks from a kernel's folder, and this is one file", file=file)
    if not kernel.given:
        raise kernel.unreadable[0].error
    if stage is not None:
        dumps = at_stage(kernel, stage)
    elif graph is not None or not is_folder or default == "all":
        dumps = kernel.given
    else:
        dumps = kernel.roots if default == "first" else kernel.finals or kernel.given[-1:]
    return Picked(kernel, named_graphs(dumps, graph), graph is not None or stage is not None or not is_folder)


def one_of_each_subkernel(picked: Picked) -> list[CompileDump]:
    dumps = [dump for dump in picked.dumps if not dump.is_body]
    if len(dumps) > 1 and all(dump.facts.dump.wiring for dump in dumps):  # the graphs of one script
        return dumps
    return dumps if 1 < len(dumps) == len({dump.subkernel for dump in dumps}) else [only_graph(picked)]


def only_graph(picked: Picked) -> CompileDump:
    dumps = [dump for dump in picked.dumps if not dump.is_body] or picked.dumps
    if len(dumps) > 1:
        option = "--stage" if picked.kernel.is_tree else "--graph"
        names = listing(picked.kernel.title(dump) if picked.kernel.is_tree else dump.name for dump in dumps)
        raise InputError(f"that is {len(dumps)} graphs ({names}): pick one with {option}", file=dumps[0].file)
    return dumps[0]
