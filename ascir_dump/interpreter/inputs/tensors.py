"""PyTorch's tensors behind a kernel's buffers. An array that is saved from one has lost its strides."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ascir_dump import limits
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.inductor.runner import buffers_by_port
from ascir_dump.interpreter.inputs.arrays import UserArray
from ascir_dump.interpreter.memory import Port, Strided, is_one_to_one, span, view
from ascir_dump.readers.inductor.layout import Layout


class Tensors:
    """Of a kernel that has no loop IR, or one that cannot be read, nothing is known."""

    def __init__(self, kernel: PyTorchKernel | None) -> None:
        self.traced = kernel.traced if kernel else {}
        self.sizes = kernel and kernel.sizes
        self.layouts: dict[Port, Layout] = {}
        with suppress(InputError):
            if kernel and (loop_ir := kernel.loop_ir):
                names = {port: loop_ir.storage(name) for port, name in buffers_by_port(loop_ir).items()}
                self.layouts = {port: loop_ir.layouts[name] for port, name in names.items() if name in loop_ir.layouts}

    def settled(self, arrays: Mapping[Port, UserArray], given: Bindings) -> dict[str, int]:
        """The given sizes, and those that arrays of the tensors' shapes show. It has PyTorch's symbols too."""
        meanings = self.sizes.meanings if self.sizes else {}
        theirs = {meaning.text: given[name] for name, meaning in meanings.items() if name in given}
        for port, array in arrays.items():
            shape = self.layouts[port].shape if port in self.layouts and not array.raw else ()
            if len(shape) == array.values.ndim:
                pairs = list(zip((size.text for size in shape), array.values.shape, strict=True))
                if all(text == str(length) for text, length in pairs if text.isdigit()):
                    theirs = {text: length for text, length in pairs if text.isidentifier()} | theirs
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


def laid_out(array: UserArray, place: Strided | None) -> UserArray:
    """The buffer of an array that has its tensor's shape. Any other array is the buffer already."""
    if place is None or array.raw or array.values.shape != place.shape or place.is_in_c_order:
        return array
    cells = np.zeros(span(place)[1] + 1, array.values.dtype)
    view(cells, place)[...] = array.values
    return array._replace(values=cells)
