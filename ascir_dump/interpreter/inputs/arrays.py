"""The user's arrays: which buffer each is for, and its values in a node's dtype."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ascir_dump.errors import InputError
from ascir_dump.interpreter.arithmetic import REAL, Array, is_float, is_integer, numpy_dtype, widened
from ascir_dump.interpreter.inputs.array_files import is_raw, read_file
from ascir_dump.words import listing


class UserArray(NamedTuple):
    values: Array
    file: str | None = None
    raw: bool = False
    """Whether `values` are the bytes of the buffer."""
    named: bool = True
    """Whether the user gave its number, and it did not just come with an `.npz`."""

    def numbers(self, dtype: str) -> Array:
        """What it holds, for a buffer of this dtype, and not yet rounded or wrapped to that."""
        target, values = numpy_dtype(dtype), self.values
        if self.raw and values.nbytes % target.itemsize:
            raise InputError(f"its {values.nbytes:,} bytes are no whole array of {dtype}", file=self.file)
        untyped = values.dtype.type is np.void and not values.dtype.names
        if untyped and values.itemsize == 2:  # NumPy saves a bf16 as two bytes of no type
            return np.ascontiguousarray(values).view(numpy_dtype("bf16"))
        if self.raw or self.holds_bits(dtype) or (untyped and values.itemsize == target.itemsize):
            return np.ascontiguousarray(values).view(target)
        if values.dtype.names and len(values.dtype.names) == 1:
            raise InputError(f"holds values of the type {values.dtype.names[0]}, which we cannot read", file=self.file)
        if values.dtype.kind not in "biufV" or values.dtype.type is np.void:
            raise InputError(f"holds values of the type {values.dtype}, and not real numbers", file=self.file)
        return values

    def holds_bits(self, dtype: str) -> bool:
        """A float that NumPy lacks leaves PyTorch as an integer of its width."""
        target, values = numpy_dtype(dtype), self.values
        lacking = is_float(dtype) and not issubclass(target.type, np.floating)
        return lacking and not self.raw and values.dtype.kind in "iu" and values.itemsize == target.itemsize

    def as_dtype(self, dtype: str) -> Array:
        with np.errstate(all="ignore"):
            return REAL.convert(self.numbers(dtype), dtype)

    def misfit(self, dtype: str) -> float | None:
        """The first value that the dtype changes by more than rounding."""
        if (values := self.numbers(dtype)).dtype == numpy_dtype(dtype):
            return None
        values, converted = widened(values), widened(self.as_dtype(dtype))
        changed = values != converted if is_integer(converted) else np.isfinite(values) & ~np.isfinite(converted)
        return values.flat[changed.argmax()].item() if changed.any() else None

    def shape(self, dtype: str) -> tuple[int, ...]:
        return (self.values.size // numpy_dtype(dtype).itemsize,) if self.raw else self.values.shape


class Files(tuple[str, ...]):
    """Each is `FILE` or `N=FILE`, as on the command line."""


Arrays = Sequence[ArrayLike] | Mapping[int, ArrayLike] | Mapping[str, ArrayLike] | Files | str | os.PathLike[str]
"""In the order of their indexes; by index; as an `.npz` names them; or in files."""


class UserArrays:
    """The inputs and the expected outputs of one run, by their numbers. One file or mapping may hold both."""

    def __init__(self, inputs: Arrays, expected: Arrays, buffers: Mapping[str, Sequence[int]]) -> None:
        """`buffers` has the numbers that the graph has, under "in" and "out"."""
        self._buffers = buffers
        self._read = cache(read_file)
        self._beside: dict[int, UserArray] = {}
        self.unknown: list[str] = []
        """The names among the expected arrays that stand for no buffer."""
        self.expected = self._numbered(expected, "out")
        self.inputs = self._numbered(inputs, "in") or self._beside

    def _numbered(self, arrays: Arrays, kind: str) -> dict[int, UserArray]:
        if isinstance(arrays, str | os.PathLike):
            arrays = Files([os.fspath(arrays)])
        if isinstance(arrays, Mapping):
            return self._members({key: np.asarray(array) for key, array in arrays.items()}, kind, None, None)
        if not isinstance(arrays, Files):
            listed: Any = [arrays] if isinstance(arrays, np.ndarray) else arrays
            return {number: UserArray(np.asarray(array)) for number, array in enumerate(listed)}
        found: dict[int, UserArray] = {}
        for number, array in (pair for item in arrays for pair in self._of_file(item, kind)):
            if number in found and found[number].named == array.named:
                raise InputError(f"{kind}{number} is given twice: here, and in {found[number].file}", file=array.file)
            if number not in found or array.named:
                found[number] = array
        return found

    def _of_file(self, item: str, kind: str) -> Iterator[tuple[int, UserArray]]:
        numbered = re.fullmatch(rf"(?:{kind})?([0-9]{{1,9}})=(.+)", item, re.DOTALL)
        number, path = (int(numbered[1]), numbered[2]) if numbered else (None, item)
        if isinstance(content := self._read(path), dict):
            yield from self._members(content, kind, path, number).items()
        elif number is None and len(self._buffers[kind]) != 1:
            raise InputError(f"is one array: say which it is, as in 0={path}", file=path)
        else:
            yield self._buffers[kind][0] if number is None else number, UserArray(content, path, is_raw(path))

    def _members(
        self, arrays: Mapping[Any, Array], kind: str, file: str | None, number: int | None
    ) -> dict[int, UserArray]:
        if number is not None:
            names = [name for name in arrays if len(arrays) == 1 or name == f"{kind}{number}"]
            found = {number: UserArray(arrays[names[0]], file)} if names else {}
        else:
            found = _by_number(arrays, kind, file)
            if kind == "out":
                inputs = {key: array for key, array in arrays.items() if str(key).startswith("in")}
                self._beside |= _by_number(inputs, "in", file)
                self.unknown += [str(key) for key in arrays if not re.fullmatch("(in|out)?[0-9]{1,9}", str(key))]
        if not found and (arrays or file) and self._buffers[kind]:
            wanted = f"{kind}0, {kind}1, …" if number is None else f"{kind}{number}"
            raise InputError(f"has no array named {wanted}; it has: {listing(arrays) or 'none'}", file=file)
        return found


def _by_number(arrays: Mapping[Any, Array], kind: str, file: str | None) -> dict[int, UserArray]:
    keys = ((re.fullmatch(rf"(?:{kind})?([0-9]{{1,9}})", str(key)), key) for key in arrays)
    return {int(m[1]): UserArray(arrays[key], file, named=not isinstance(key, str)) for m, key in keys if m}
