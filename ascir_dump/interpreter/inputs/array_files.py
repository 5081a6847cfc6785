"""The files that hold the user's arrays: `.npz`, `.npy`, `.safetensors` and raw bytes."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.interpreter.arithmetic import Array, numpy_dtype
from ascir_dump.model.dtypes import NUMBER_NAMES

_MOST_BYTES = 16 * limits.RUN_ELEMENTS + 2**16
_DAMAGED = (ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, MemoryError)
_PICKLED = (
    "holds pickled objects, which are never loaded, or is no NumPy file. Save plain arrays with np.save or np.savez; "
    "name raw bytes *.bin"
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
"""Those that every release of its library can write."""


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
        problem = _PICKLED if re.search("pickle|objects", str(error)) else f"is no whole NumPy file: {error}"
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
    """One of a dtype that we lack holds only the name of that, and is refused if it is ever used."""
    if dtype != "BOOL" and dtype not in _SAFETENSORS_DTYPES:
        return np.broadcast_to(np.zeros((), [(dtype, np.uint8)]), shape)
    return np.frombuffer(data, np.bool_ if dtype == "BOOL" else numpy_dtype(_SAFETENSORS_DTYPES[dtype])).reshape(shape)


def _refuse_if_larger(size: int, path: str) -> None:
    if size > _MOST_BYTES:
        raise InputError(f"holds more than {_MOST_BYTES:,} bytes of arrays, which is the limit", file=path)


def safetensors_bytes(arrays: Mapping[str, Array], dtypes: Mapping[str, str | None]) -> memoryview:
    """A small float comes as a float32, and gets its own dtype back if the format has that."""
    import safetensors.numpy

    small = {name: numpy_dtype(dtype) for name, dtype in dtypes.items() if dtype in _SMALL_IN_SAFETENSORS}
    tensors = {name: np.asarray(values, small.get(name), "C") for name, values in arrays.items()}
    return memoryview(safetensors.numpy.save(tensors))


def npz_bytes(arrays: Mapping[str, Array]) -> memoryview:
    """`np.savez` takes the names as keywords, and so cannot save a node that is called `file`."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)
    return data.getbuffer()
