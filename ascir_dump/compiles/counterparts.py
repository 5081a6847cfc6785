"""Pair the kernels of two runs, and the dumps of two kernels."""

import os
from collections.abc import Hashable
from functools import cached_property

from ascir_dump.analysis.computations import value_keys
from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.matching import pair_up
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.files import KernelFiles
from ascir_dump.compiles.inventory import Inventory
from ascir_dump.model import labels
from ascir_dump.model.names import normal_name, own_suffix, without_candidate_id, without_hash


class _Kernel:
    """A kernel to pair. Its first dump is read only if names do not settle the pairing."""

    def __init__(self, files: KernelFiles, root: str) -> None:
        self.files = files
        self.folder = os.path.relpath(files.folder or ".", root)

    @cached_property
    def _first(self) -> tuple[str, Hashable]:
        compile = Compile(self.files, "first")
        return compile.name, tuple(tuple(sorted(value_keys(dump.facts, _meaning))) for dump in compile.roots) or None

    @property
    def name(self) -> str:
        return self.files.name or self._first[0]

    @property
    def content(self) -> Hashable:
        return self._first[1]


def _meaning(facts: Facts, index: int) -> Hashable:
    """Gives what counts of a node here. Kernels that differ only in a dtype or a shape are still two kernels."""
    node = facts.nodes[index]
    views = [(y.dtype, tuple(r.formula for r in y.repeats)) for y in node.outputs if node.kind != "buffer"]
    return str(node.attrs.get("value")), node.argument, *views


def pair_kernels(a: Inventory, b: Inventory) -> list[tuple[KernelFiles | None, KernelFiles | None]]:
    """Pairs by name, then by name less its hash, then by content. Among equal names, folder and content decide."""
    left, right = ([_Kernel(files, side.paths[0]) for files in side.kernels] for side in (a, b))
    pairs = pair_up(
        left,
        right,
        lambda kernel: (normal_name(kernel.name), kernel.folder),
        lambda kernel: normal_name(kernel.name),
        lambda kernel: (kernel.name, kernel.content),
        lambda kernel: (without_hash(kernel.name), kernel.content),
        lambda kernel: without_hash(kernel.name),
        lambda kernel: kernel.content,
        lambda kernel: kernel.folder == "." or None,  # the user gave these two kernels' own folders
        unique=True,
    )
    # Of kernels with one content, any pairing is as good as another.
    lone_a, lone_b = [x for x, y in pairs if x and not y], [y for x, y in pairs if y and not x]
    twins = pair_up(lone_a, lone_b, lambda k: k.content and (without_hash(k.name), k.content), lambda k: k.content)
    return [(x.files if x else None, y.files if y else None) for x, y in [*filter(all, pairs), *twins]]


def pair_dumps(a: Compile, b: Compile) -> list[tuple[CompileDump | None, CompileDump | None]]:
    """Pairs by name and stage, in the order of writing. A body goes before its caller, as it shows more."""
    stems = {dump: compile.stem(dump) for compile in (a, b) for dump in compile.dumps}

    def key(dump: CompileDump) -> tuple[str, str | None, int]:
        plain = dump.label in labels.TRUNK_LABELS or dump.facts.dump.script or len(a.dumps) == len(b.dumps) == 1
        return "" if plain else own_suffix(dump.name, stems[dump]), dump.label, dump.subkernel

    def order(pair: tuple[CompileDump | None, CompileDump | None]) -> tuple[int, bool, bool]:
        dump = pair[1] or pair[0]
        name = dump.facts.dump.name if dump else None
        return (name.seq, not all(pair), name.label != labels.SUBGRAPH) if name else (-1, False, False)

    return sorted(pair_up(a.dumps, b.dumps, key, lambda d: (without_candidate_id(key(d)[0]), key(d)[1:])), key=order)
