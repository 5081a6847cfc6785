"""Compare what the device has left in a launch's outputs with what its inputs should give."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles import Finding
from ascir_dump.compiles.pytorch.steps import fx_nodes_of
from ascir_dump.compiles.pytorch.wiring import Wiring
from ascir_dump.engines import Array, Cells, Mismatch, Outputs, Port, Strided
from ascir_dump.engines.arithmetic import is_integer, widened
from ascir_dump.engines.graph.runner import LogicalOutputs, LogicalRunner
from ascir_dump.engines.kernel import NotFiniteSearch
from ascir_dump.engines.memory import NO_NODE
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.model import Node
from ascir_dump.readers.inductor.source_lines import op_of_name
from ascir_dump.verification.compare import RoundedComparison, compare, differing, rounded_in, rounded_to
from ascir_dump.verification.pytorch.comparison import ScriptRun, Values
from ascir_dump.verification.pytorch.recorded import BoundLaunch
from ascir_dump.verification.pytorch.script import script_of
from ascir_dump.verification.verdicts import OwnNotFinite, RecordedAt

_MOST_WORK = 2**22
"""The most elements from which an output may come without being sampled."""
_LONGEST_REDUCE = 2**27
"""The longest reduce that is judged. What the device has summed cannot be checked on a part of its loops."""
_RUNS, _LONE_CELLS = 8, 64
_KINDS: dict[str, Callable[[Array], Array]] = {
    "NaN": np.isnan,
    "inf": lambda values: values == np.inf,
    "-inf": lambda values: values == -np.inf,
}
"""The values that are not finite. The infinities are apart, as in the recorder, so a mask's -inf hides no overflow."""


class DeviceCheck:
    def __init__(self, launch: BoundLaunch, seed: int) -> None:
        self.launch, self.seed = launch, seed
        self.sampled = False
        self.run: ScriptRun | None = None
        """The script and the loop IR on these inputs. With none, the script alone is the reference."""
        if launch.loop_ir:
            loop_ir, sizes = launch.loop_ir
            script = script_of(launch.kernel, Wiring(loop_ir, {}), seed)
            self.run = ScriptRun(script, sizes, launch.memory, Values(), True, _LONGEST_REDUCE)

    @cached_property
    def script(self) -> LogicalOutputs:
        return LogicalRunner(self.launch.program, seed=self.seed).run(self.launch.sizes, self.launch.memory)

    @cached_property
    def expected(self) -> Outputs:
        return self.run.reference(rounds=True) if self.run else self.script

    def changed_input(self) -> Finding[str] | None:
        """Finds an input that the kernel was not to write, and that is no longer what it was."""
        launch = self.launch
        for port in (port for port in launch.inputs if launch.tensor(port) and not launch.overlaps_an_output(port)):
            before, after = launch.inputs[port], launch.after(port)
            if (changed := _changed(before, after)).any():
                cells, every = _cells(np.arange(after.size), after), np.ones(after.shape, np.bool_)
                mismatch = Mismatch(port, cells, before, every, every, changed)
                return Finding((), f"it changes {port}, which it should only read", mismatch=self._shaped(mismatch))
        return None

    def mismatch(self) -> Mismatch | None:
        """Finds cells that rounding cannot explain, and those that were written although they are not due."""
        for port in self.launch.outputs:
            cells = self._cells_to_judge(port)
            if self.run:
                mismatch = self.run.judged(port, cells, self.expected, cover=False)
            else:
                mismatch = compare(port, cells, self.expected, rounded_in([self.launch.program.facts]))
            if mismatch and (mismatch := self._beyond_the_script(mismatch)):
                return self._shaped(mismatch)
        return None

    def _cells_to_judge(self, port: Port) -> Cells:
        launch, after = self.launch, self.launch.after(port)
        before = None if launch.overlaps_an_output(port) else launch.before(port)
        if port not in self.expected.cells:
            raise CannotRunError(f"the kernel has {port}, and its loop IR writes no such buffer")
        due = self.expected.cells[port].addresses  # all of them, or else its corners
        wanted = np.union1d(self._sample(after), due[due < after.size])
        wanted = self.expected.affordable(port, _cells(wanted, after[wanted])).addresses
        is_judged = self.expected.lookup(port, wanted)[1]
        if before is not None:
            is_judged = is_judged | _changed(before[wanted], after[wanted])
        return _cells(wanted[is_judged], after[wanted[is_judged]])

    def _sample(self, after: Array) -> Array:
        """Gives the addresses of both ends, a few other runs, some lone cells, and the first that are not finite."""
        work = max([after.size, *(cells.size for cells in self.launch.inputs.values())])
        if work <= _MOST_WORK:
            return np.arange(after.size)
        self.sampled, chance = True, np.random.default_rng(self.seed)
        length = max(after.size * _MOST_WORK // work // (4 * _RUNS), 1)
        starts = np.array([0, after.size - length, *chance.integers(0, after.size - length + 1, _RUNS - 2)])
        lone = chance.integers(0, after.size, min(_LONE_CELLS, length))
        odd = [] if is_integer(after) else [np.flatnonzero(test(after))[:4] for test in _KINDS.values()]
        return np.unique(np.concatenate([(starts[:, None] + np.arange(length)).ravel(), lone, *odd]))

    def _beyond_the_script(self, mismatch: Mismatch) -> Mismatch | None:
        """Keeps the cells that rounding in a right script cannot explain. The chip rounds after each node."""
        port, at = mismatch.port, np.flatnonzero(mismatch.wrong & mismatch.due)
        cells = Cells(*(part[at] for part in mismatch.found))
        if not at.size or self.script_mismatch:
            return mismatch
        wrong = mismatch.wrong.copy()
        with suppress(CannotRunError):  # for a long reduce the loop IR has the only word
            left = RoundedComparison(self.script).mismatch(port, cells, cover=False)
            wrong[at] = left.wrong if left else False
        if self.launch.program.facts.has_cube:  # which may multiply in HF32, with the digits of an f16
            wrong[at] &= differing(cells.values, mismatch.expected[at], rounded_to(["f16"]))
        return mismatch._replace(wrong=wrong) if wrong.any() else None

    @cached_property
    def script_mismatch(self) -> Mismatch | None:
        """Where the script differs from the loop IR, unless it is too large to run. An ill-formed one raises."""
        try:
            return self.run.mismatch if self.run else None
        except IllFormedError:
            raise
        except CannotRunError:
            return None

    def _shaped(self, mismatch: Mismatch) -> Mismatch:
        tensor = self.launch.tensor(mismatch.port)
        is_dense = tensor and Strided(0, tuple(tensor.shape), tuple(tensor.strides)).is_in_c_order
        return mismatch._replace(shape=tuple(tensor.shape)) if tensor and is_dense else mismatch

    def own_not_finite(self, place: RecordedAt) -> Iterator[OwnNotFinite]:
        """Yields the op that makes a NaN or an inf which the inputs and constants of a right launch do not have."""
        launch = self.launch
        floats = [port for port in launch.outputs if not is_integer(launch.after(port))]
        if all(np.isfinite(launch.after(port)).all() for port in floats):
            return
        had = {kind for kind, test in _KINDS.items() if any(test(widened(x)).any() for x in launch.inputs.values())}
        for kind in (kind for kind in _KINDS if not had & {kind, "NaN"}):
            search = NotFiniteSearch(_KINDS)
            for port in floats:
                cells = np.flatnonzero(_KINDS[kind](launch.after(port)))[:1]
                if cells.size and kind not in search.first and self.expected.lookup(port, cells)[1].all():
                    self.script.watch(port, cells, search)
            # An infinity may have changed its sign on the way, as in -log(0).
            for made, node in search.first.items():
                is_new = made not in had and not _has_it_as_a_constant(launch.program.facts, node, made)
                if is_new and (made == "NaN") == (kind == "NaN"):
                    yield self._made_by(node, made, place)
                    return

    def _made_by(self, node: Node, kind: str, place: RecordedAt) -> OwnNotFinite:
        """Tells the node by PyTorch's op and the model's line, where the loop IR leads to them."""
        kernel = self.launch.kernel
        fx = set(fx_nodes_of(node.name, kernel.graphs, self.run.script.loop_ir)) if self.run else set()
        lines = (kernel.folder and kernel.folder.source_lines(fx)) or kernel.source_of(self.launch.call)
        ops = {f"cast to {node.outputs[0].dtype}"} if node.op == "Cast" else set(map(op_of_name, fx))
        op = ops.pop() if len(ops) == 1 else node.op
        return OwnNotFinite(kind=kind, op=op, node=node.name, launch=place, source_lines=lines)


def _has_it_as_a_constant(facts: Facts, node: Node, kind: str) -> bool:
    """Whether the model asks for that value, as in `masked_fill(mask, -inf)`."""
    above = (facts.nodes[index] for index in facts.flow.upstream(facts.flow.named[node.name]))
    return any(n.op == "Scalar" and str(n.attrs.get("value")).lower().startswith(kind.lower()) for n in above)


def _cells(addresses: Array, values: Array) -> Cells:
    return Cells(addresses, values, np.broadcast_to(NO_NODE, addresses.shape))


def _changed(before: Array, after: Array) -> Array:
    """Mask of the cells whose bits differ."""
    if before.shape != after.shape:
        raise CannotRunError("an argument has another size after the launch than before")
    return np.asarray(before.view(f"u{before.itemsize}") != after.view(f"u{after.itemsize}"))
