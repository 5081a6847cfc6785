import click

from ascir_dump.cli import options
from ascir_dump.cli.files import write_file
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.request import Request
from ascir_dump.documents.run.build import RunOptions, run_document
from ascir_dump.engines.inputs.arrays import Files, npz_bytes, safetensors_bytes
from ascir_dump.views.terminal.run import run_lines

_EXAMPLES = """\b
Examples:
  ascir-dump run asc_graph.py --input io.npz --expect io.npz
  ascir-dump run graph.json --input 0=x.npy --input 1=w.bin -o out.npz
  ascir-dump run autofused_softmax/ --stage S0G0C1 --set s0=4,s1=8192,z1t_size=4096
"""
_TOLERANCE = click.FloatRange(0, 1e30)


@click.command("run", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--input",
    "inputs",
    metavar="[N=]FILE",
    multiple=True,
    help="An .npz, .safetensors or .launch, or input N as .npy or raw .bin.",
)
@click.option("--expect", "expected", metavar="[N=]FILE", multiple=True, help="The same, for outputs to compare with.")
@click.option("--rtol", type=_TOLERANCE, metavar="X", help="The relative tolerance. Default: by the dtypes.")
@click.option("--atol", type=_TOLERANCE, metavar="X", help="The absolute one. Default: rtol × a typical magnitude.")
@click.option("-o", "--output", metavar="OUT.npz", help="Save the outputs, and each --node. Also OUT.safetensors.")
@click.option("--whole", "level", flag_value="logical", help="As whole tensors, with no regard to loops and tiles.")
@click.option(
    "--tiled", "level", flag_value="tiled", help="Core by core and tile by tile: the default once it is tiled."
)
@click.option("--generated", "level", flag_value="kernel", help="A candidate's C++: the default where that is here.")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Give this node's tensor too.")
@options.seed
@click.option("--magnitude", type=click.IntRange(1, 2**62), metavar="N", help="Seeded inputs of every size up to N.")
@with_request("log", *options.SIZES, "graph", "stage")
@prints_answer
def command(
    request: Request,
    inputs: tuple[str, ...],
    expected: tuple[str, ...],
    rtol: float | None,
    atol: float | None,
    output: str | None,
    level: str | None,
    nodes: tuple[str, ...],
    seed: int,
    magnitude: int | None,
    terminal: Terminal,
) -> Answer:
    """Compute a graph's outputs, from your arrays or from seeded ones.

    An .npz holds arrays in0, in1, … and out0, …. Of a kernel's folder, the first stage is run; with --log, the
    candidates that ran. The exit status is 1 if an output is wrong, and 3 if --expect could not be used in full.
    """
    if output == "-" or (output or "").lower().endswith((".npy", ".bin")):
        raise click.UsageError("-o writes an .npz, with an array for each output: name the file OUT.npz")
    asked = RunOptions(Files(inputs), Files(expected), nodes, level or None, seed, rtol, atol, magnitude)
    arrays, document = run_document(request, asked)
    if output:
        read = [file for item in (*inputs, *expected) for file in (item, item.partition("=")[2])]
        dtypes = {array.name: array.dtype for array in (*document.nodes, *document.outputs)}
        data = safetensors_bytes(arrays, dtypes) if output.lower().endswith(".safetensors") else npz_bytes(arrays)
        write_file(output, data, [*read, *request.inventory.inputs])
    return Answer(document, lambda: run_lines(document, output), document.status)
