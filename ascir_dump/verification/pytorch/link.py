"""Describe what is wrong with a kernel's script, or with one of its calls."""

from ascir_dump.compiles.finding import Finding
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.model.names import OUTPUT_CODE
from ascir_dump.readers.inductor.output_code import KernelCall
from ascir_dump.verification.faults import wrong_cell
from ascir_dump.verification.pytorch.script import ScriptNode
from ascir_dump.verification.verdicts import NumericFault


def described_fault(
    kernel: PyTorchKernel, finding: Finding[ScriptNode], call: KernelCall | None = None
) -> NumericFault:
    """It lies at the call, or else at the finding's first node."""
    nodes, script, level = list(dict.fromkeys(finding.nodes))[:3], kernel.script, "call" if call else "front-end"
    return NumericFault(
        file=kernel.folder.file(OUTPUT_CODE) if call and kernel.folder else script.file,
        line=call.line if call else nodes[0].line if nodes else script.line,
        stage=level,
        graph=nodes[0].program.facts.graph.name if nodes else script.graph.name,
        nodes=[node.name for node in nodes],
        message=finding.message,
        level=level,
        cell=finding.mismatch and wrong_cell(finding.mismatch),
        set={name: finding.sizes[name] for name in kernel.symbols if name in finding.sizes},
        run=["explain", script.file, nodes[0].name] if nodes and not call else [],
        code=call.text if call else None,
        inputs=finding.inputs,
        source_lines=kernel.source_of(call) if call else kernel.source_lines,
    )
