"""The commands that compute. Only these import NumPy."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.selection import only_graph, pick
from ascir_dump.documents.run.build import Request, RunResult, runner_for
from ascir_dump.documents.verify.build import verify_document
from ascir_dump.documents.verify.schema import VerifyDocument
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.inputs.arrays import UserArray, read_arrays
from ascir_dump.library.sources import Path, Source, prepared
from ascir_dump.model.chips import Target

Arrays = Sequence[ArrayLike] | Mapping[int, ArrayLike] | Mapping[str, ArrayLike] | Path
"""In the order of their indexes; by index; as an `.npz` names them; or the path of one."""


def run(
    source: Source,
    inputs: Arrays = (),
    sizes: Bindings | None = None,
    *,
    expect: Arrays = (),
    rtol: float | None = None,
    atol: float | None = None,
    nodes: Sequence[str] = (),
    tiled: bool = False,
    stage: str | None = None,
    log: Path | None = None,
    seed: int = 0,
) -> RunResult:
    """With no inputs, on seeded ones."""
    found, settings = prepared(source, sizes, Target(), log)
    runner = runner_for(pick(found, settings.graph, stage, default="first", scope="all"), settings)
    given, names = _numbered(inputs, "in"), [nodes] if isinstance(nodes, str) else nodes
    arrays, document = runner.run(Request(given, _numbered(expect, "out"), names, tiled, _checked(seed), rtol, atol))
    for name, array in arrays.items():
        if not array.flags.writeable or any(np.may_share_memory(array, own.values) for own in given.values()):
            arrays[name] = array.copy()
    return RunResult(arrays, document)


def _checked(seed: int) -> int:
    if not isinstance(seed, int) or seed < 0:
        raise InputError("seed must be a whole number from 0 on")
    return seed


def _numbered(arrays: Arrays, prefix: str) -> dict[int, UserArray]:
    if isinstance(arrays, str | os.PathLike):
        return read_arrays([os.fspath(arrays)], prefix)
    if isinstance(arrays, np.ndarray):
        arrays = [arrays]
    if not isinstance(arrays, Mapping):
        return {number: UserArray(np.asarray(array)) for number, array in enumerate(arrays)}
    found = {}
    for key, array in arrays.items():
        if (number := str(key).removeprefix(prefix)).isdecimal():
            found[int(number)] = UserArray(np.asarray(array), named=not isinstance(key, str))
    if arrays and not found:
        raise InputError(f"expected arrays named {prefix}0, {prefix}1, …, or numbered 0, 1, …")
    return found


def verify(
    source: Source,
    sizes: Bindings | None = None,
    *,
    against: Source | None = None,
    log: Path | None = None,
    seed: int = 0,
    workers: int = 1,
) -> VerifyDocument:
    reference = None
    if against is not None:
        found, settings = prepared(against, None, Target())
        reference = only_graph(pick(found, settings.graph, None, default="first")).facts
    return verify_document(*prepared(source, sizes, Target(), log), Workers(workers), _checked(seed), reference)
