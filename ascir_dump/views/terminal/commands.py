"""Spell a command that goes on from the one that the user has typed."""

import shlex

from ascir_dump.documents.request import Request
from ascir_dump.model.names import short_hash, without_hash


def next_command(request: Request, name: str, kernel: str | None = None) -> str:
    """Gives this command with the same paths and options. `kernel` is picked by its hash, if it has one."""
    settings, target = request.settings, request.settings.target
    given = {
        "--log": settings.log,
        "--set": ",".join(f"{symbol}={value}" for symbol, value in settings.bindings.items()),
        "--arch": target.arch,
        "--ub-size": target.ub_size,
        "--cores": target.cores,
        "--graph": settings.graph,
    }
    queries = [short_hash(kernel).removeprefix(f"{without_hash(kernel)}_")] if kernel else request.queries
    options = [*given.items(), *(("--kernel", query) for query in queries)]
    words = (word for option, value in options if value for word in (option, str(value)))
    return shlex.join(["ascir-dump", name, *request.inventory.paths, *words])
