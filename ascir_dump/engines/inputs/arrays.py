"""The user's arrays: the files that hold them, which buffer each is for, and its values in a node's dtype."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ascir_dump import limits
from ascir_dump.engines import REAL, Array
from ascir_dump.engines.arithmetic import is_float, is_integer, numpy_dtype, widened
from ascir_dump.errors import InputError
from ascir_dump.model.dtypes import NUMBER_NAMES
from ascir_dump.words import listing

_MOST_BYTES = 16 * limits.RUN_ELEMENTS + 2**16
_DAMAGED = (ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, MemoryError)
_PICKLED = (
    "holds pickled objects, which are never loaded, or is not a NumPy file. "
    "Save plain arrays with np.save or np.savez; name raw bytes *.bin"
)
_FROM_TORCH = (
    "is a PyTorch file, which is pickled and so never loaded. Save the tensors with "
    'safetensors.torch.save_file({"in0": x.contiguous(), "out0": y.contiguous()}, "io.safetensors")'
)
_SAFETENSORS_DTYPES = {
    **{dtype.upper(): dtype for dtype in (*NUMBER_NAMES, "bf16")},
    "F8_E4M3": "DT_FLOAT8_E4M3FN",
    "F8_E5M2": "DT_FLOAT8_E5M2",
    "F8_E8M0": "DT_FLOAT8_E8M0",
}
_SMALL_IN_SAFETENSORS = ("bf16", "DT_FLOAT8_E4M3FN", "DT_FLOAT8_E5M2")
"""The small floats that every release of its library can write."""


def is_raw(path: str) -> bool:
    return path.lower().endswith((".bin", ".raw"))


def read_file(path: str) -> Array | dict[str, Array]:
    """One array, or several by their names. Those of a raw file are its bytes."""
    if path.lower().endswith((".pt", ".pth")):
        raise InputError(_FROM_TORCH, file=path)
    try:
        if is_raw(path):
            return np.asarray(np.memmap(path, np.uint8, "r"))
        return _safetensors(path) if path.lower().endswith(".safetensors") else _numpy(path)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}", file=path) from None
    except _DAMAGED as error:
        problem = _PICKLED if re.search("pickle|objects", str(error)) else f"is not a complete NumPy file: {error}"
        raise InputError(problem, file=path) from None


def _numpy(path: str) -> Array | dict[str, Array]:
    if isinstance(loaded := np.load(path, mmap_mode="r", allow_pickle=False), np.ndarray):
        return np.asarray(loaded)
    with loaded:
        if any(name.endswith(".pkl") for name in loaded.files):
            raise InputError(_FROM_TORCH, file=path)
        _refuse_if_larger(sum(member.file_size for member in loaded.zip.infolist()), path)
        return {name: np.asarray(loaded[name]) for name in loaded.files}


def _safetensors(path: str) -> dict[str, Array]:
    import safetensors

    _refuse_if_larger(os.path.getsize(path), path)
    try:
        tensors = safetensors.deserialize(Path(path).read_bytes())  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise InputError(f"cannot be read as safetensors: {error}", file=path) from None
    return {name: _tensor(**fields) for name, fields in sorted(tensors)}


def _tensor(dtype: str, shape: list[int], data: bytes) -> Array:
    """One tensor as an array. If we lack its dtype it holds only that name, and is refused if it is ever used."""
    if dtype != "BOOL" and dtype not in _SAFETENSORS_DTYPES:
        return np.broadcast_to(np.zeros((), [(dtype, np.uint8)]), shape)
    return np.frombuffer(data, np.bool_ if dtype == "BOOL" else numpy_dtype(_SAFETENSORS_DTYPES[dtype])).reshape(shape)


def _refuse_if_larger(size: int, path: str) -> None:
    if size > _MOST_BYTES:
        raise InputError(f"holds more than {_MOST_BYTES:,} bytes of arrays, which is the limit", file=path)


def safetensors_bytes(arrays: Mapping[str, Array], dtypes: Mapping[str, str | None]) -> memoryview:
    """The arrays as a safetensors file. A small float gets its own dtype back, if the format has that."""
    import safetensors.numpy

    small = {name: numpy_dtype(dtype) for name, dtype in dtypes.items() if dtype in _SMALL_IN_SAFETENSORS}
    tensors = {name: np.asarray(values, small.get(name), "C") for name, values in arrays.items()}
    return memoryview(safetensors.numpy.save(tensors))


def npz_bytes(arrays: Mapping[str, Array]) -> memoryview:
    """The arrays as an `.npz`. `np.savez` takes the names as keywords, and so cannot save a node called `file`."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)
    return data.getbuffer()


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
            raise InputError(f"its {values.nbytes:,} bytes are not a whole number of {dtype} elements", file=self.file)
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
        """Whether it holds the bits of a float that NumPy lacks. That leaves PyTorch as an integer of its width."""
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
    """Names of files, each `FILE` or `N=FILE`, as on the command line."""


Arrays = Sequence[ArrayLike] | Mapping[int, ArrayLike] | Mapping[str, ArrayLike] | Files | str | os.PathLike[str]
"""The ways to give arrays: in the order of their indexes; by index; as an `.npz` names them; or in files."""


class UserArrays:
    """The inputs and the expected outputs of one run, by their numbers. One file or mapping may hold both."""

    def __init__(self, inputs: Arrays, expected: Arrays, buffers: Mapping[str, Sequence[int]]) -> None:
        """Reads and numbers them. `buffers` has the numbers that the graph has, under "in" and "out"."""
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
