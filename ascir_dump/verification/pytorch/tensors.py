"""PyTorch's tensors behind a kernel's buffers. An array that is saved from one has lost its strides."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ascir_dump import limits
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.engines import Port, Strided
from ascir_dump.engines.inputs.arrays import UserArray
from ascir_dump.engines.loop_ir.runner import buffers_by_port
from ascir_dump.engines.memory import is_one_to_one, span, view
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.readers.inductor.index import Layout


class PyTorchTensors:
    """The layout of each argument. It is empty if the loop IR is absent, unreadable, or not matched to the inputs."""

    def __init__(self, kernel: PyTorchKernel | None) -> None:
        self.traced = kernel.traced if kernel else {}
        self.sizes = kernel and kernel.sizes
        self.layouts: dict[Port, Layout] = {}
        with suppress(InputError):
            for loop_ir, copies in kernel.wirings[:1] if kernel else ():
                names = {port: loop_ir.storage(name) for port, name in buffers_by_port(loop_ir).items()}
                self.layouts = {port: loop_ir.layouts[name] for port, name in names.items() if name in loop_ir.layouts}
                for number in copies:
                    self.layouts.pop(Port("in", number), None)

    def settled(self, arrays: Mapping[Port, UserArray], given: Bindings) -> dict[str, int]:
        """Adds to the given sizes those that arrays of the tensors' shapes show, also under PyTorch's names."""
        meanings = self.sizes.meanings if self.sizes else {}
        theirs = {meaning.text: given[name] for name, meaning in meanings.items() if name in given}
        tensors = [(self.layouts[port], array) for port, array in arrays.items() if port in self.layouts]
        # An array may be the buffer, in the order of memory. Only where that is C order does it make no difference.
        for layout, array in sorted(tensors, key=lambda pair: not _is_always_in_c_order(pair[0])):
            if len(layout.shape) == array.values.ndim and not array.raw:
                lengths = dict(zip((size.text for size in layout.shape), array.values.shape, strict=True))
                if all(n == (int(text) if text.isdecimal() else theirs.get(text, n)) for text, n in lengths.items()):
                    theirs |= {text: n for text, n in lengths.items() if text.isidentifier()}
        return {**theirs, **{name: theirs[m.text] for name, m in meanings.items() if m.text in theirs}, **given}

    def places(self, sizes: Bindings) -> dict[Port, Strided]:
        """Where the elements of each tensor lie in its buffer."""
        known = {**(self.sizes.traced if self.sizes else {}), **self.settled({}, sizes)}
        places = {}
        for port, layout in self.layouts.items():
            with suppress(InputError):
                place = Strided(0, *layout.at(known))
                fits = min((*place.shape, 1)) > 0 and min((*place.strides, 0)) >= 0
                if fits and span(place)[1] < limits.RUN_ELEMENTS and is_one_to_one(place.distinct):
                    places[port] = place
        return places


def _is_always_in_c_order(layout: Layout) -> bool:
    with suppress(InputError):
        symbols = sorted({name for size in (*layout.shape, *layout.strides) for name in size.symbols})
        return layout.is_in_c_order({name: 16 * n for n, name in enumerate(symbols, 1)})
    return False


def laid_out(array: UserArray, place: Strided | None) -> UserArray:
    """Lays out an array of its tensor's shape as that tensor's buffer. Any other array is the buffer already."""
    if place is None or array.raw or array.values.shape != place.shape or place.is_in_c_order:
        return array
    cells = np.zeros(span(place)[1] + 1, array.values.dtype)
    view(cells, place)[...] = array.values
    in_memory = [n for _, n in sorted(zip(place.strides, place.shape, strict=True), reverse=True)]
    return array._replace(values=cells.reshape(in_memory) if cells.size == array.values.size else cells)
