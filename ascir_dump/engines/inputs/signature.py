"""The sizes and input buffers of a run, from the user's arrays or from a seed; and the shapes of its outputs."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ascir_dump.analysis import arguments
from ascir_dump.analysis.arguments import Argument
from ascir_dump.analysis.bindings import own_bindings, set_hint
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import shape_symbols
from ascir_dump.analysis.shapes import moving_axes
from ascir_dump.engines import Port, Program, Strided
from ascir_dump.engines.graph.runner import LogicalRunner
from ascir_dump.engines.inputs.arrays import UserArray
from ascir_dump.engines.inputs.seeded import SeededCase
from ascir_dump.engines.inputs.sizes import shapes_to_try
from ascir_dump.engines.kernel import KernelRun, runnable_sizes
from ascir_dump.engines.memory import Buffer, span
from ascir_dump.errors import IllFormedError, InputError
from ascir_dump.expr import Bindings, Expr, Formula, evaluate
from ascir_dump.model.names import PHASE_2_SIZES
from ascir_dump.words import bindings_text, count, listing, shape

_MOST_STEPS = 20_000


class Equation(NamedTuple):
    formula: Formula
    value: int

    def fails(self, sizes: Bindings) -> bool:
        return evaluate(self.formula, sizes) not in (None, self.value)

    def solved_for(self, name: str, sizes: Bindings) -> int | None:
        """The value of this size that solves it, by bisection: extents and strides grow with each size."""

        def reaches(value: int) -> bool:
            return (evaluate(self.formula, {**sizes, name: value}) or 0) >= self.value

        found = 1 + bisect_left(range(1, 8 * self.value + 64), True, key=reaches)
        return found if evaluate(self.formula, {**sizes, name: found}) == self.value else None


def fitted_sizes(facts: Facts, arrays: Sequence[tuple[Argument, tuple[int, ...]]], given: Bindings) -> dict[str, int]:
    """The given sizes, and those that the arrays settle. Their dimensions count first, and then their lengths."""
    lengths = [Equation(argument.elements, math.prod(shape)) for argument, shape in arrays if argument.is_full]
    dimensions = [equation for argument, shape in arrays for equation in _dimensions(facts, argument, shape)]
    sizes = _propagated(dimensions + lengths, given)
    if any(equation.fails(sizes) for equation in lengths):
        by_length = _propagated(lengths + dimensions, given)
        return sizes if any(equation.fails(by_length) for equation in lengths) else by_length

    # Where axes are merged, only a product of sizes matters, and any of its factorings will do.
    steps = list(islice(_search(lengths, sizes), _MOST_STEPS))
    solutions = [step for step in steps if step is not None]
    fitting = [s for s in solutions if all(_has_cuts(argument, shape, s) for argument, shape in arrays)] or solutions
    if len(steps) == _MOST_STEPS or len({_views(facts, solution) for solution in fitting}) != 1:
        return sizes
    extents = {extent for _, shape in arrays for extent in shape}
    return max(fitting, key=lambda solution: len(extents.intersection(solution.values())))


def _dimensions(facts: Facts, argument: Argument, shape: tuple[int, ...]) -> list[Equation]:
    if argument.is_full:
        extents = argument.shape
        if len(extents) != len(shape):
            extents, shape = tuple(e for e in extents if e.value != 1), tuple(n for n in shape if n != 1)
        return list(map(Equation, extents, shape)) if len(extents) == len(shape) else []
    # Of a slice, only the distance between its rows can be seen.
    users = (*facts.flow.consumers(argument.nodes[0]), *facts.flow.producers(argument.nodes[0]))
    views = [y for user in users for y in facts.nodes[user].outputs]
    strides = [stride.formula for _, stride in moving_axes(views[0])] if views else []
    if len(strides) != len(shape):
        return []
    return [Equation(stride, math.prod(shape[dim + 1 :])) for dim, stride in enumerate(strides[:-1])]


def _propagated(equations: list[Equation], given: Bindings) -> dict[str, int]:
    """Solve each equation that has one unknown, until none has."""
    sizes, before = dict(given), -1
    while len(sizes) > before:
        before = len(sizes)
        for equation in equations:
            unknown = list(equation.formula.symbols - sizes.keys())
            if len(unknown) == 1 and (value := equation.solved_for(unknown[0], sizes)):
                sizes[unknown[0]] = value
    return sizes


def _search(lengths: list[Equation], sizes: dict[str, int]) -> Iterator[dict[str, int] | None]:
    """Each solution, and None for each dead end."""
    unsolved = [equation for equation in lengths if equation.formula.symbols - sizes.keys()]
    if any(equation.fails(sizes) for equation in lengths):
        yield None
    elif not unsolved:
        yield sizes
    else:
        name, value = min(unsolved[0].formula.symbols - sizes.keys()), unsolved[0].value
        small = [n for n in range(1, math.isqrt(value) + 1) if value % n == 0]
        for divisor in sorted({*small, *(value // n for n in small)}):
            yield from _search(lengths, _propagated(lengths, {**sizes, name: divisor}))


def _has_cuts(argument: Argument, shape: tuple[int, ...], sizes: Bindings) -> bool:
    """Whether the argument's dimensions are runs of the array's."""
    extents = [evaluate(extent, sizes) or 0 for extent in argument.shape]
    cuts = {math.prod(shape[dim:]) for dim in range(len(shape) + 1)}
    return len(shape) < 2 or all(math.prod(extents[dim:]) in cuts for dim in range(1, len(extents)))


def _views(facts: Facts, sizes: Bindings) -> tuple[object, ...]:
    """All that a run takes from the sizes. Tile sizes are left open, so what a split cuts up stands for its halves."""
    tensors = [y for _, node in facts.compute for y in node.outputs]
    used = {size for y in tensors for size in (*y.repeats, *y.strides)}
    used |= {size for node in facts.nodes for size in node.attrs.values() if isinstance(size, Expr)}
    anything = dict.fromkeys(facts.symbols, 3) | dict(sizes)
    values = [evaluate(size.formula, anything) for size in sorted(used, key=str)]
    return (*values, *(sorted(sizes.items()) if "IndexExpr" in facts.ops else ()))


class Signature:
    """A kernel's inputs and outputs, as its earliest graphs show them."""

    def __init__(self, programs: Sequence[Program], partial: bool) -> None:
        """Collects the arguments. With `partial` the graphs are groups, which may touch only the start of a buffer."""
        self.programs = programs
        self.arguments: dict[Port, Argument] = {}
        self.tensors: dict[Port, Strided] = {}
        """Where PyTorch's tensors lie in these buffers, as far as that is known."""
        self._ports: dict[Program, list[Port]] = {program: [] for program in programs}
        for program in programs:
            for argument in (*arguments.inputs(program.facts), *arguments.outputs(program.facts)):
                port = program.ports[argument.nodes[0]]
                if port.kind != "workspace" and port not in self.arguments:
                    self.arguments[port] = argument._replace(is_full=False) if partial else argument
                    self._ports[program].append(port)

    def take_tensors(self, places: Mapping[Port, Strided], sizes: Bindings) -> None:
        """Takes the buffers' lengths from PyTorch's tensors, also where the graph touches only their start."""
        for port in places.keys() & self.arguments.keys():
            argument, length = self.arguments[port], span(places[port])[1] + 1
            if (needed := evaluate(argument.elements, sizes)) is not None and needed <= length:
                self.tensors[port] = places[port]
                self.arguments[port] = argument._replace(is_full=argument.is_full and needed == length)

    def dtype(self, port: Port) -> str:
        return self.arguments[port].dtype or "f32"

    def numbers(self, kind: str) -> list[int]:
        return [int(port.key) for port in self.arguments if port.kind == kind]

    def known(self, kind: str, arrays: Mapping[int, UserArray]) -> dict[Port, UserArray]:
        """The arrays that the graph has a buffer for. An `.npz` may hold more."""
        ports = {port.key: port for port in self.arguments if port.kind == kind}
        for number, array in arrays.items():
            if array.named and number not in ports:
                raise InputError(f"the graph has no {kind}{number}; it has {listing(ports.values())}", file=array.file)
        return {ports[number]: array for number, array in arrays.items() if number in ports}

    def sizes(self, arrays: Mapping[Port, UserArray], given: Bindings) -> dict[str, int]:
        sizes = dict(given)
        for program, ports in self._ports.items():
            shapes = [(self.arguments[port], arrays[port].shape(self.dtype(port))) for port in ports if port in arrays]
            sizes = fitted_sizes(program.facts, shapes, sizes)
        return sizes

    def checked(self, port: Port, array: UserArray, sizes: Bindings) -> None:
        argument, found = self.arguments[port], array.shape(self.dtype(port))
        length, wanted = math.prod(found), evaluate(argument.elements, sizes)
        if not length:
            raise InputError(f"{port} is empty", file=array.file)
        if wanted is None and argument.is_full and len(unknown := argument.elements.symbols - sizes.keys()) == 1:
            problem = f"{port} has {count(length, 'element')}, and the graph needs {argument.elements}"
            raise InputError(f"{problem}, which no value of {min(unknown)} gives", file=array.file)
        if wanted is None or length == wanted or (length > wanted and not argument.is_full):
            return
        needs = f"{wanted:,} {shape(argument.extents(sizes))}" if argument.is_full else f"at least {wanted:,}"
        used = bindings_text({name: sizes[name] for name in sorted(argument.elements.symbols)})
        problem = f"{port} has {count(length, 'element')} {shape(found)}, and the graph needs {needs}"
        raise InputError(f"{problem}, at {used}" if used else problem, file=array.file)

    def other_shape(self, port: Port, array: UserArray, sizes: Bindings) -> tuple[int, ...] | None:
        """The graph's shape, if the array has as many long dimensions but other lengths: it may be transposed."""
        if port not in self.arguments or not self.arguments[port].is_full:
            return None
        if port in self.tensors and self.tensors[port].shape == array.values.shape:
            return None
        shape = self.arguments[port].extents(sizes)
        wanted, found = ([n for n in extents if n > 1] for extents in (shape, array.values.shape))
        return shape if len(wanted) == len(found) > 1 and wanted != found else None

    def output_shape(self, port: Port, run: KernelRun) -> tuple[int, ...]:
        """The shape of an output. Where its rows have gaps between them, the last is as long as the others."""
        end, argument = run.end(port), self.arguments.get(port)
        extents = argument.extents(run.sizes) if argument else ()
        if argument and argument.is_full and len(extents) == len(argument.shape) and math.prod(extents) >= end:
            return extents
        for part in run.parts:
            places = map(part.geometry.strided, part.program.stores_to(port))
            pitches = (max(place.strides, default=1) for place in places if isinstance(place, Strided))
            if (pitch := max(pitches, default=1)) > 1:
                return -(-end // pitch), pitch
        return (end,)


def given_inputs(
    signature: Signature, members: Sequence[Program], arrays: Mapping[Port, UserArray], sizes: Bindings
) -> dict[Port, Buffer]:
    needed = sorted({port for program in members for port in program.reads if port.kind == "in"})
    if missing := [port for port in needed if port not in arrays]:
        problem = f"no array is given for {listing(missing)}: add it to the .npz, or --input {missing[0].key}=FILE"
        raise InputError(problem, file=members[0].facts.dump.file)
    for port, array in arrays.items():
        signature.checked(port, array, sizes)
    symbols = (name for program in members for name in shape_symbols(program.facts) if _matters(program, name))
    if unset := [name for name in dict.fromkeys(symbols) if name not in {*sizes, *PHASE_2_SIZES}]:
        problem = f"the shapes of the arrays do not settle every size: add {set_hint(unset)}"
        raise InputError(problem, file=members[0].facts.dump.file)
    return {port: Buffer(arrays[port].as_dtype(signature.dtype(port))) for port in needed}


def _matters(program: Program, name: str) -> bool:
    nodes = [node for _, node in program.facts.compute]
    sizes = [size for node in nodes for y in node.outputs for size in (node.offset, *y.repeats, *y.strides)]
    return any(name in size.symbols for size in sizes)


def seeded_inputs(
    signature: Signature, given: Bindings, seed: int, magnitude: int | None
) -> tuple[dict[str, int], dict[Port, Buffer]]:
    """The sizes and inputs that `verify` takes."""
    sizes, inputs = dict(given), dict[Port, Buffer]()
    for program in signature.programs:
        bound = own_bindings(sizes, program.facts.symbols)
        with program.locating_errors():
            with suppress(IllFormedError):  # which other sizes may cure
                runnable_sizes(program, next(shapes_to_try(program.facts, bound)))
            case = SeededCase(program, LogicalRunner(program, seed=seed), bound, seed, magnitude)
        sizes |= case.shape
        inputs = {port: case.inputs.in_dtype(port) for port in case.inputs.needs if port.kind == "in"} | inputs
    return sizes, inputs
