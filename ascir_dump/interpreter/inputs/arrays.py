"""The user's arrays: read from `.npz`, `.npy` and raw files, and made into buffers of a node's dtype."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.interpreter.arithmetic import REAL, Array, numpy_dtype
from ascir_dump.words import listing

_MOST_BYTES = 8 * limits.RUN_ELEMENTS + 2**16
_DAMAGED = (ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, MemoryError)


class UserArray(NamedTuple):
    values: Array
    file: str | None = None
    raw: bool = False
    """Whether `values` are the bytes of the buffer."""
    named: bool = True
    """Whether the user gave its number, and it did not just come with an `.npz`."""

    def as_dtype(self, dtype: str) -> Array:
        """Raw bytes are taken as they are. So is a bf16, which NumPy saves as bytes of no type."""
        target, values = numpy_dtype(dtype), self.values
        if self.raw or (values.dtype.kind == "V" and values.dtype.type is np.void and not values.dtype.names):
            if values.nbytes % target.itemsize or not (self.raw or values.itemsize == target.itemsize):
                raise InputError(f"its {values.nbytes:,} bytes are no whole array of {dtype}", file=self.file)
            return np.ascontiguousarray(values).view(target)
        if values.dtype.kind not in "biufV" or values.dtype.names:
            raise InputError(f"holds values of the type {values.dtype}, and not real numbers", file=self.file)
        with np.errstate(all="ignore"):
            return REAL.convert(values, dtype)

    def shape(self, dtype: str) -> tuple[int, ...]:
        return (self.values.size // numpy_dtype(dtype).itemsize,) if self.raw else self.values.shape


class Files(tuple[str, ...]):
    """Each is `FILE` or `N=FILE`, as on the command line."""


Arrays = Sequence[ArrayLike] | Mapping[int, ArrayLike] | Mapping[str, ArrayLike] | Files | str | os.PathLike[str]
"""In the order of their indexes; by index; as an `.npz` names them; or in files."""


def numbered_arrays(arrays: Arrays, prefix: str, only: int | None = None) -> dict[int, UserArray]:
    """`only` is the number of the graph's one such buffer, if it has just one."""
    if (files := _files(arrays)) is not None:
        return _read_all(files, prefix, only)
    if not isinstance(arrays, Mapping):
        listed: Any = [arrays] if isinstance(arrays, np.ndarray) else arrays
        return {number: UserArray(np.asarray(array)) for number, array in enumerate(listed)}
    found = {}
    for key, array in arrays.items():
        if (number := str(key).removeprefix(prefix)).isdecimal():
            found[int(number)] = UserArray(np.asarray(array), named=not isinstance(key, str))
    if arrays and not found:
        raise InputError(f"expected arrays named {prefix}0, {prefix}1, …, or numbered 0, 1, …")
    return found


def inputs_among(expected: Arrays) -> dict[int, UserArray]:
    """One `.npz`, or one mapping, may hold both the inputs and the outputs."""
    if isinstance(expected, Mapping):
        return numbered_arrays({str(key): array for key, array in expected.items() if _is_input(str(key))}, "in")
    return _read_all([file for file in _files(expected) or () if any(map(_is_input, _names_in(file)))], "in", None)


def _is_input(name: str) -> bool:
    return bool(re.fullmatch("in[0-9]+", name))


def _files(arrays: Arrays) -> Files | None:
    if isinstance(arrays, str | os.PathLike):
        return Files([os.fspath(arrays)])
    return arrays if isinstance(arrays, Files) else None


def _read_all(given: Sequence[str], prefix: str, only: int | None) -> dict[int, UserArray]:
    arrays: dict[int, UserArray] = {}
    for item in given:
        numbered = re.fullmatch(rf"(?:{prefix})?([0-9]{{1,9}})=(.+)", item, re.DOTALL)
        number, path = (int(numbered[1]), numbered[2]) if numbered else (None, item)
        for own, array in _read(path, prefix, number, only).items():
            if own in arrays and arrays[own].named == array.named:
                raise InputError(f"{prefix}{own} is given twice: here, and in {arrays[own].file}", file=path)
            if own not in arrays or array.named:
                arrays[own] = array
    return arrays


def _names_in(path: str) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [name.removesuffix(".npy") for name in archive.namelist()]
    except (OSError, *_DAMAGED):
        return []


def _read(path: str, prefix: str, number: int | None, only: int | None) -> dict[int, UserArray]:
    try:
        if path.lower().endswith((".bin", ".raw")):
            array = UserArray(np.asarray(np.memmap(path, np.uint8, "r")), path, raw=True)
        elif isinstance(loaded := np.load(path, mmap_mode="r", allow_pickle=False), np.ndarray):
            array = UserArray(np.asarray(loaded), path)
        else:
            with loaded:
                return _members(loaded, path, prefix, number)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}", file=path) from None
    except _DAMAGED as error:
        if re.search("pickle|objects", str(error)):
            problem = "holds pickled objects, which are never loaded, or is no NumPy file. Save plain arrays with"
            raise InputError(f"{problem} np.save or np.savez; name raw bytes *.bin", file=path) from None
        raise InputError(f"is no whole NumPy file: {error}", file=path) from None
    if (number := only if number is None else number) is None:
        raise InputError(f"is one array: say which it is, as in 0={path}", file=path)
    return {number: array}


def _members(archive: np.lib.npyio.NpzFile, path: str, prefix: str, number: int | None) -> dict[int, UserArray]:
    if any(name.endswith(".pkl") for name in archive.files):
        raise ValueError("it is pickled")
    keys = {int(m[1]): name for name in archive.files if (m := re.fullmatch(rf"{prefix}([0-9]{{1,9}})", name))}
    if number is not None and len(archive.files) == 1:
        keys = {number: archive.files[0]}
    elif number is not None:
        keys = {number: keys[number]} if number in keys else {}
    if not keys:
        wanted = f"{prefix}0, {prefix}1, …" if number is None else f"{prefix}{number}"
        raise InputError(f"has no array named {wanted}; it has: {listing(archive.files) or 'none'}", file=path)
    if archive.zip and any(member.file_size > _MOST_BYTES for member in archive.zip.infolist()):
        raise InputError(f"holds an array of more than {_MOST_BYTES:,} bytes, which is the limit", file=path)
    return {own: UserArray(np.asarray(archive[name]), path, named=number is not None) for own, name in keys.items()}


def npz_bytes(arrays: Mapping[str, Array]) -> memoryview:
    """`np.savez` takes the names as keywords, and so cannot save a node that is called `file`."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)
    return data.getbuffer()
