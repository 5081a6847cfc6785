import os

import click

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.analysis.lookup import find_name
from ascir_dump.cli import options
from ascir_dump.cli.files import families, report_unreadable
from ascir_dump.cli.terminal import Terminal
from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.kernels import Kernel, compiles_under, no_dumps
from ascir_dump.documents.check import Settings, audit
from ascir_dump.documents.node_history import node_history
from ascir_dump.documents.passes import PassesDocument, kernel_passes, steps
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.chips import Target
from ascir_dump.views.terminal.passes import kernel_lines, overview_lines, tree_lines
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.writers.json_text import document_json

_MOST_TREES = 3

_EXAMPLES = """\b
Examples:
  ascir-dump autofuse_compile_debug/
  ascir-dump passes autofuse_compile_debug/ --kernel softmax --node broadcast_0
"""


@click.command(epilog=_EXAMPLES)
@click.argument("folder", metavar="DIR")
@click.option("--node", metavar="NAME", help="Follow one node through the stages.")
@options.kernel
@options.bindings
@options.target
@options.as_json
@options.terminal
def passes(
    folder: str,
    node: str | None,
    kernel_name: str | None,
    bindings: Bindings,
    target: Target,
    as_json: bool,
    terminal: Terminal,
) -> None:
    """Show what each stage of a compile changed, and its candidates.

    With more than three kernels, each gets one line, and --kernel opens one.
    """
    if not os.path.isdir(folder):
        raise InputError("is not a folder" if os.path.exists(folder) else "does not exist", file=folder)
    kernels = compiles_under(folder, kernel_name)
    followed = None if node is None else _node_name(kernels, node)
    trees = len(kernels) <= _MOST_TREES or kernel_name is not None
    document = PassesDocument(node=followed, dumps=[], kernels=[], unreadable=[])
    settings = Settings(bindings, target)
    parts, symbols = [], []
    for family in families(kernels):
        document.unreadable.extend(family.unreadable)
        symbols += family.symbols if bindings else []
        if followed is None and family.members:
            own = steps(family) if trees or as_json else []
            document.kernels.append(kernel_passes(family, settings, audit(family, settings)))
            if trees and not as_json:
                parts.append(kernel_lines(document.kernels[-1], own))
        elif followed is not None and any(followed in member.facts.flow.named for member in family.members):
            own = node_history(family, followed)
            parts.append([f"Node {followed} in kernel {family.name}", *tree_lines(own)])
        else:
            continue
        document.dumps.extend(own if as_json else [])
    if not (document.kernels or parts or document.unreadable):
        raise no_dumps(folder)
    refuse_unknown(bindings, symbols)

    if as_json:
        terminal.show(document_json(document))
    else:
        terminal.show(paragraphs(parts) if trees or followed else overview_lines(document.kernels), "report")
    report_unreadable(document.unreadable)


def _node_name(kernels: list[Kernel], query: str) -> str:
    names = (node.name for kernel in kernels for member in Compile(kernel).members for node in member.facts.nodes)
    return find_name(query, names)
