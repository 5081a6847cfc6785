"""Read, print and check ASCIR graphs. `docs/library.md` describes the public names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

_MODULES = {
    "errors": "InputError",
    "model": "AscGraph Node",
    "library.graphs": "consumers diff load load_all loads producers render to_json to_networkx",
    "library.sources": "Kernel kernels",
    "library.analyses": "anonymize check check_all explain list_kernels memory passes slice tiling to_py trace",
    "library.running": "run summary verify",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if TYPE_CHECKING:
    from ascir_dump.errors import InputError as InputError
    from ascir_dump.library.analyses import *  # noqa: F403
    from ascir_dump.library.graphs import *  # noqa: F403
    from ascir_dump.library.running import *  # noqa: F403
    from ascir_dump.library.sources import *  # noqa: F403
    from ascir_dump.model import AscGraph as AscGraph
    from ascir_dump.model import Node as Node
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        """Imports a public name when it is first used, so that the command line starts faster."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
