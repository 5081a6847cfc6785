"""As much of PyTorch as the recorder uses, for flat tensors of float32. It needs only the standard library."""

import math
from array import array
from types import SimpleNamespace

float32 = "torch.float32"
npu = SimpleNamespace(is_current_stream_capturing=lambda: False)


class Tensor:
    dtype = float32

    def __init__(self, cells, offset=0, length=None):
        self.cells = cells if isinstance(cells, array) else array("f", cells)
        self.offset, self.shape = offset, (len(self.cells) - offset if length is None else length,)

    def values(self):
        return self.cells[self.offset : self.offset + self.shape[0]]

    def fill(self, values):
        self.cells[self.offset : self.offset + self.shape[0]] = array("f", values)

    def as_strided(self, shape, strides):
        return Tensor(self.cells, self.offset, shape[0])

    def clone(self):
        return Tensor(self.values())

    def to(self, device, copy):
        return self.clone()

    def detach(self):
        return self

    cpu = detach

    def stride(self):
        return (1,)

    def numel(self):
        return self.shape[0]

    def element_size(self):
        return 4

    def storage_offset(self):
        return self.offset

    def data_ptr(self):
        return self.cells.buffer_info()[0] + 4 * self.offset

    def untyped_storage(self):
        return Tensor(self.cells)

    def is_floating_point(self):
        return True

    def sum(self, dtype):
        return SimpleNamespace(item=lambda: sum(self.values()))

    def isnan(self):
        return SimpleNamespace(any=lambda: any(map(math.isnan, self.values())))

    def isposinf(self):
        return SimpleNamespace(any=lambda: math.inf in self.values())

    def isneginf(self):
        return SimpleNamespace(any=lambda: -math.inf in self.values())
