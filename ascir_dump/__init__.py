"""Read, print and check ASCIR graphs. `docs/library.md` describes the public names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

_MODULES = {
    "errors": "InputError",
    "model": "AscGraph Node",
    "library.graphs": "consumers diff load load_all loads producers render to_json to_networkx",
    "library.sources": "Kernel kernels",
    "library.analyses": "anonymize check check_all explain list_kernels memory passes slice tiling to_py trace",
    "library.running": "run verify",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if TYPE_CHECKING:
    from ascir_dump.errors import InputError
    from ascir_dump.library.analyses import (
        anonymize,
        check,
        check_all,
        explain,
        list_kernels,
        memory,
        passes,
        slice,
        tiling,
        to_py,
        trace,
    )
    from ascir_dump.library.graphs import (
        consumers,
        diff,
        load,
        load_all,
        loads,
        producers,
        render,
        to_json,
        to_networkx,
    )
    from ascir_dump.library.running import run, verify
    from ascir_dump.library.sources import Kernel, kernels
    from ascir_dump.model import AscGraph, Node
else:

    def __getattr__(name: str) -> Any:
        """The command line starts faster for not importing all of this."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "AscGraph",
    "InputError",
    "Kernel",
    "Node",
    "anonymize",
    "check",
    "check_all",
    "consumers",
    "diff",
    "explain",
    "kernels",
    "list_kernels",
    "load",
    "load_all",
    "loads",
    "memory",
    "passes",
    "producers",
    "render",
    "run",
    "slice",
    "tiling",
    "to_json",
    "to_networkx",
    "to_py",
    "trace",
    "verify",
]
