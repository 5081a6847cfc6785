"""What one link of the chain comes to, for one kernel."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ascir_dump.compiles.finding import Finding
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.errors import InputError
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.readers.inductor.output_code import KernelCall
from ascir_dump.verification.faults import wrong_cell
from ascir_dump.verification.pytorch.script import ScriptNode
from ascir_dump.verification.verdicts import NumericFault, Unverified


@dataclass
class Link:
    level: str
    kernel: PyTorchKernel
    file: str
    is_there: bool = True
    faults: list[NumericFault] = field(default_factory=list)
    unverified: list[Unverified] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shape: dict[str, int] = field(default_factory=dict)
    sampled: bool = False

    @property
    def was_run(self) -> bool:
        """In full, whatever it showed."""
        return self.is_there and not self.unverified

    def cannot_tell(self, reason: str, file: str | None = None) -> None:
        if (entry := Unverified(file=file or self.file, reason=reason)) not in self.unverified:
            self.unverified.append(entry)

    @contextmanager
    def judging(self) -> Iterator[None]:
        """What cannot be read or run in here leaves the link unverified."""
        try:
            yield
        except InputError as error:
            self.cannot_tell(f"line {error.line}: {error.message}" if error.line else error.message, error.file)
        except CannotRunError as error:
            self.cannot_tell(str(error))

    def add_fault(self, finding: Finding[ScriptNode], call: KernelCall | None = None) -> None:
        """It lies at the call, or else at the finding's first node."""
        nodes = list(dict.fromkeys(finding.nodes))[:3]
        script = self.kernel.script
        fault = NumericFault(
            file=self.file,
            line=call.line if call else nodes[0].line if nodes else script.line,
            stage=self.level,
            graph=nodes[0].program.facts.graph.name if nodes else script.graph.name,
            nodes=[node.name for node in nodes],
            message=finding.message,
            level=self.level,
            cell=finding.mismatch and wrong_cell(finding.mismatch),
            set={name: finding.sizes[name] for name in self.kernel.symbols if name in finding.sizes},
            only_if=None,
            also_in=[],
            candidates=[],
            all_candidates=0,
            run=["explain", script.file, nodes[0].name] if nodes and not call else [],
            slice=None,
            code=call.text if call else None,
            inputs=finding.inputs,
            source_lines=self.kernel.source_of(call) if call else self.kernel.source_lines,
        )
        self.faults.append(fault)
