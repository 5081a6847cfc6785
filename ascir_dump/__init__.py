"""Read, print and check ASCIR graphs. `docs/library.md` describes the public names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["AscGraph", "InputError", "check", "diff", "load", "load_all", "loads", "render", "to_json"]

if TYPE_CHECKING:
    from ascir_dump.errors import InputError
    from ascir_dump.library import check, diff, load, load_all, loads, render, to_json
    from ascir_dump.model import AscGraph
else:

    def __getattr__(name: str) -> Any:
        """The command line starts faster for not importing all of this."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("ascir_dump.library"), name)
