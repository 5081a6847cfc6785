"""The `diff` document, for two files or for two runs."""

from collections.abc import Hashable, Sequence
from functools import partial
from os.path import basename
from typing import Literal

from pydantic import Field

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import ub_bytes
from ascir_dump.checks import RuleFault
from ascir_dump.compare.changes import Change
from ascir_dump.compare.graphs import diff_graphs
from ascir_dump.compare.matching import pair_up
from ascir_dump.compiles import Compile, CompileDump, Kernel, KernelFiles, Settings
from ascir_dump.compiles.counterparts import pair_dumps, pair_kernels
from ascir_dump.documents.check import check_launch
from ascir_dump.documents.models import ModelDiff, diff_models, is_a_model
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.model import Record
from ascir_dump.model.names import dump_name


class UbChange(Record):
    candidate: str
    before: int
    after: int


class KernelDiff(Record):
    kernel: str
    kernel_a: str | None = Field(description="Its name in A. null: A does not have it.")
    status: Literal["same", "changed", "only-in-a", "only-in-b"]
    first_stage: str | None = Field(None, description="The first dump that differs.")
    gained: list[str] = Field([], description="The final candidates that only B has.")
    lost: list[str] = []  # noqa: RUF012
    ub: list[UbChange] = Field([], description="The candidates whose UB use changed, with every size at 1.")
    new_errors: list[RuleFault] = Field([], description="What `check` finds in B, and not in A.")
    fixed_errors: list[RuleFault] = []  # noqa: RUF012
    inherited: int = 0
    change_count: int = Field(0, description="Its changes follow each other in `changes`, in the order of the kernels.")


class DiffDocument(FolderDocument):
    """What `ascir-dump diff --json` prints. For two compiles, the changes start at the first stage that differs."""

    changes: list[Change]
    compared: int = Field(description="The pairs of graphs.")
    inherited: int = Field(0, description="The pairs that differ only as their parents already did.")
    kernels: list[KernelDiff] = []  # noqa: RUF012
    models: ModelDiff | None = Field(None, description="Where both folders have PyTorch's debug output or a profile.")

    @property
    def differs(self) -> bool:
        """Whether a graph has changed, or a finding has come or gone. Times do not count."""
        return bool(self.changes or (self.models and (self.models.came or self.models.went)))


def diff_files(a: Sequence[Facts], b: Sequence[Facts]) -> DiffDocument:
    pairs = pair_up(a, b, lambda facts: facts.graph.name, lambda _: len(a) == len(b) == 1 or None)
    changes = [change for x, y in pairs for change in _changes(x, y, None)]
    return DiffDocument(changes=changes, compared=sum(all(pair) for pair in pairs))


def diff_runs(a: Request, b: Request) -> DiffDocument:
    pairs, work = pair_kernels(a.inventory, b.inventory), partial(_diff_kernels, a.settings)
    parts = list(a.workers.map(work, pairs, lambda p: sum(len(k.files) for k in p if k)))
    unreadable = [*a.unreadable, *b.unreadable, *(file for part in parts for file in part.unreadable)]
    are_models = is_a_model(a) and is_a_model(b) and not unreadable
    return DiffDocument(
        changes=[change for part in parts for change in part.changes],
        compared=sum(part.compared for part in parts),
        inherited=sum(part.inherited for part in parts),
        kernels=[kernel for part in parts for kernel in part.kernels],
        models=diff_models(a, b) if are_models else None,
        unreadable=unreadable or [*a.unreadable, *b.unreadable],
        skipped=a.coverage["skipped"] + b.coverage["skipped"],
    )


def _changes(a: Facts | None, b: Facts | None, kernel: str | None) -> list[Change]:
    """Lists the changes of one pair of graphs. Within a kernel, their names are no difference."""
    either = b or a
    assert either
    if a and b:
        found = [change for change in diff_graphs(a, b) if kernel is None or change.kind != "graph"]
    else:
        found = [_only_in(either.graph.name, in_b=b is not None)]
    place = {"kernel": kernel, "graph": either.graph.name, "file_a": a and a.dump.file, "file_b": b and b.dump.file}
    return [change.model_copy(update=place) for change in found]


def _only_in(what: str, in_b: bool) -> Change:
    text = f"{what} is only in {'B' if in_b else 'A'}"
    return Change(kind="only-in-b" if in_b else "only-in-a", nodes=[], message=text, detail=text)


def _diff_kernels(settings: Settings, pair: tuple[KernelFiles | None, KernelFiles | None]) -> DiffDocument:
    a, b = (files and Kernel(files, settings=settings) for files in pair)
    compiles = [compile for compile in (a, b) if compile]
    unreadable = [file for compile in compiles for file in compile.unreadable]
    if not all(compile.dumps for compile in compiles):
        return DiffDocument(changes=[], compared=0, unreadable=unreadable)
    if a and b:
        return _diff_compiles(a, b).model_copy(update={"unreadable": unreadable})
    name = compiles[0].name
    kernel = KernelDiff(
        kernel=name,
        kernel_a=a and name,
        status="only-in-b" if b else "only-in-a",
        new_errors=_errors(b) if b else [],
        change_count=1,
    )
    change = _only_in(f"kernel {name}", in_b=b is not None).model_copy(update={"kernel": name})
    return DiffDocument(changes=[change], compared=0, kernels=[kernel], unreadable=unreadable)


def _diff_compiles(a: Kernel, b: Kernel) -> DiffDocument:
    pairs = [(x, y) for x, y in pair_dumps(a, b) if not (_is_damaged_in(a, y, x) or _is_damaged_in(b, x, y))]
    known: dict[CompileDump, set[Hashable]] = {}
    changes: list[Change] = []
    inherited = 0
    for x, y in pairs:
        found = _changes(x.facts if x else None, y.facts if y else None, b.name)
        above = next((known[ancestor] for ancestor in y.ancestors if ancestor in known), set()) if y else set()
        if x and y:
            known[y] = {(change.detail, node) for change in found for node in change.nodes or [""]}
        new = [part for change in found if (part := _new_part(change, above))]
        inherited += bool(found and not new)
        changes += new
    kernel = KernelDiff(kernel=b.name, kernel_a=a.name, status="same")
    if changes:
        before, after = _errors(a), _errors(b)
        finals = [(x, y) for x, y in pairs if all(dump.final for dump in (x, y) if dump)]
        kernel = KernelDiff(
            kernel=b.name,
            kernel_a=a.name,
            status="changed",
            first_stage=changes[0].file_b or changes[0].file_a,
            gained=[b.suffix(y) for x, y in finals if y and not x],
            lost=[a.suffix(x) for x, y in finals if x and not y],
            ub=[change for x, y in finals if x and y and (change := _ub_change(b.suffix(y), x.facts, y.facts))],
            new_errors=_beyond(after, before),
            fixed_errors=_beyond(before, after),
            inherited=inherited,
            change_count=len(changes),
        )
    return DiffDocument(changes=changes, compared=sum(map(all, pairs)), inherited=inherited, kernels=[kernel])


def _is_damaged_in(side: Compile, dump: CompileDump | None, partner: CompileDump | None) -> bool:
    """Whether this side has the dump's partner too, but cannot read it. Then nothing can be said of the pair."""
    if partner or dump is None or (own := dump.facts.dump.name) is None:
        return False
    return any(name and name[1:] == own[1:] for name in (dump_name(basename(f.file)) for f in side.unreadable))


def _new_part(change: Change, above: set[Hashable]) -> Change | None:
    """Gives the part of a change that the two parents did not already have."""
    if not change.nodes:
        return None if (change.detail, "") in above else change
    if not (nodes := [node for node in change.nodes if (change.detail, node) not in above]):
        return None
    return change.of_nodes(nodes) if change.per_node else change


def _ub_change(candidate: str, a: Facts, b: Facts) -> UbChange | None:
    before, after = ub_bytes(a, {}), ub_bytes(b, {})
    if before is None or after is None or before == after:
        return None
    return UbChange(candidate=candidate, before=before, after=after)


def _errors(kernel: Kernel) -> list[RuleFault]:
    return [fault.first for fault in check_launch(kernel, kernel.usual).faults if fault.severity == "error"]


def _beyond(errors: list[RuleFault], known: list[RuleFault]) -> list[RuleFault]:
    """Gives the new errors. Each known one accounts for one of its rule, on its own node if possible."""
    pairs = pair_up(known, errors, lambda error: (error.rule, *error.nodes[:1]), lambda error: error.rule)
    return [error for partner, error in pairs if error and not partner]
