"""The options that commands share, spelled once."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click

from ascir_dump import limits
from ascir_dump.cli.terminal import Terminal
from ascir_dump.model.chips import ARCHS
from ascir_dump.words import quote

Command = Callable[..., Any]

graph = click.option("--graph", metavar="NAME", help="Only this graph, where there are several.")
seed = click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="For the inputs. Default: 0.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print a JSON document instead.")


def terminal(command: Command) -> Command:
    """Adds --color and --no-pager, and passes them on as `terminal`."""

    @click.option("--color/--no-color", default=None, help="Colour even when piped, or never.")
    @click.option("--no-pager", is_flag=True, help="Do not page long output.")
    @functools.wraps(command)
    def with_terminal(color: bool | None, no_pager: bool, as_json: bool = False, **rest: Any) -> Any:
        return command(terminal=Terminal(color, not no_pager, as_json), **rest)

    return with_terminal


def once(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> str | None:
    """Refuses an option that is given twice with different values, of which click would drop one."""
    if len(set(given)) > 1:
        raise click.BadParameter(f"it is given twice, as {quote(given[0])} and as {quote(given[-1])}, and takes one")
    return given[0] if given else None


def _bindings(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, int]:
    bindings: dict[str, int] = {}
    for item in (item for group in given for item in group.split(",")):
        name, equals, value = (part.strip() for part in item.partition("="))
        if not (name and equals):
            raise click.BadParameter(f"expected NAME=VALUE, such as s0=1024; found {quote(item)}")
        if not re.fullmatch(rf"[0-9]{{1,{limits.NUMBER_DIGITS}}}", value) or int(value) < 1:
            raise click.BadParameter(f"{name} must be a positive whole number; found {quote(value)}")
        if bindings.setdefault(name, int(value)) != int(value):
            raise click.BadParameter(f"{name} is given twice, as {bindings[name]} and as {value}")
    return bindings


_SHARED = {
    "log": click.option(
        "--log",
        metavar="FILE",
        multiple=True,
        callback=once,
        help="Take the shape, the chip and the winner from this log.",
    ),
    "set": click.option(
        "--set", metavar="NAME=VALUE", multiple=True, callback=_bindings, help="Bind sizes: s0=1024,z0t_size=16."
    ),
    "arch": click.option("--arch", type=click.Choice(ARCHS), help="The chip. Default: what the dumps prove."),
    "ub_size": click.option(
        "--ub-size", type=click.IntRange(1, 2**40), metavar="BYTES", help="The UB size, if not the chip's."
    ),
    "cores": click.option(
        "--cores", type=click.IntRange(1, 4096), metavar="N", help="Its vector cores. Default: the most."
    ),
    "graph": graph,
    "kernel": click.option(
        "--kernel",
        metavar="NAME",
        multiple=True,
        help="Only these kernels: a name, a glob, a word, an op or FILE:LINE.",
    ),
    "stage": click.option(
        "--stage", metavar="STAGE", help="Of a folder: a counter (9), a label, a candidate (S0G0C1), first or final."
    ),
}
SIZES = ("set", "arch", "ub_size", "cores")


def shared(*names: str) -> Callable[[Command], Command]:
    """Adds these options, in the order of `_SHARED`."""

    def decorate(command: Command) -> Command:
        for name in reversed(_SHARED):
            command = _SHARED[name](command) if name in names else command
        return command

    return decorate
