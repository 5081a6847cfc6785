import click

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.analysis.lookup import find_node
from ascir_dump.cli import options
from ascir_dump.cli.files import open_graphs
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.explain.explainer import Explainer, body_of
from ascir_dump.documents.explain.schema import ExplainDocument
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.views.terminal.explain import explain_lines
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.writers.json_text import document_json

_EXAMPLES = """\b
Examples:
  ascir-dump explain graph.json load_x --set s0=1000,z0t_size=16
  ascir-dump explain graph.json %3
"""


@click.command(epilog=_EXAMPLES)
@click.argument("file")
@click.argument("node")
@options.bindings
@options.graph
@options.as_json
@options.terminal
def explain(
    file: str, node: str, bindings: Bindings, graph_name: str | None, as_json: bool, terminal: Terminal
) -> None:
    """Show everything about one node.

    NODE is a name, a unique ending of one, an index from VIEW 2, or %N from VIEW 1.
    """
    graphs = open_graphs(file, graph_name)
    refuse_unknown(bindings, (name for facts in graphs for name in facts.symbols))
    explanations, misses = [], []
    for facts in graphs:
        try:
            index = find_node(facts, node)
        except InputError as miss:
            misses.append(miss.message)
        else:
            explanations.append(Explainer(facts, bindings).explain(index, body_of(facts, index, graphs)))
    if not explanations:
        raise InputError(misses[0], file=graphs[0].dump.file)
    if as_json:
        terminal.show(document_json(ExplainDocument(nodes=explanations)))
    else:
        terminal.show(paragraphs(explain_lines(found, terminal.width) for found in explanations), "report")
