"""Put the levels `front-end` and `call` before the rest of a kernel's chain."""

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.pytorch.kernel import pytorch_kernel
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.kernel import wired_program
from ascir_dump.verification.pytorch.calls import verify_calls
from ascir_dump.verification.pytorch.front_end import verify_front_end
from ascir_dump.verification.pytorch.link import Link
from ascir_dump.verification.pytorch.script import Script
from ascir_dump.verification.verdicts import KernelVerdict


class PyTorchLinks:
    def __init__(self, compile: Compile, sizes: Bindings, seed: int, wanted: bool = True) -> None:
        """A call is judged against a script that is right, so it waits for the front end to agree."""
        self.kernel = kernel = pytorch_kernel(compile)
        self.links: list[Link] = []
        if kernel and wanted:
            script = Script([wired_program(graph.facts) for graph in kernel.graphs], seed)
            self.links.append(front_end := verify_front_end(kernel, script, sizes))
            if front_end.was_run and not front_end.faults:
                self.links.append(verify_calls(kernel, script))
        self.notes = list(dict.fromkeys(note for link in self.links for note in link.notes))
        self.links = [link for link in self.links if link.is_there]
        self.lone: list[CompileDump] = [
            d for d in compile.given if self.links and d.facts.dump.script and not d.children
        ]
        """The graphs of a script that no dump descends from. Nothing is left to compare them with."""

    def before(self, rest: KernelVerdict) -> KernelVerdict:
        if self.kernel is None:
            return rest
        links = self.links
        faults = [fault for link in links for fault in link.faults]
        faults += [fault.model_copy(update={"source_lines": self.kernel.source_lines}) for fault in rest.faults]
        unverified = [*(entry for link in links for entry in link.unverified), *rest.unverified]
        verdict = "differs" if faults else "unverified" if unverified else "agrees" if links else rest.verdict
        return rest.model_copy(
            update={
                "verdict": verdict,
                "levels": [*(link.level for link in links if link.was_run), *rest.levels],
                "verified": rest.verified + (len(self.lone) if links and links[0].was_run else 0),
                "dumps": rest.dumps + len(self.lone),
                "set": rest.set or (links[0].shape if links else {}),
                "sampled": rest.sampled or any(link.sampled for link in links),
                "faults": faults,
                "unverified": unverified,
                "notes": [*self.notes, *(self.kernel.folder.unread_sources if self.kernel.folder else ()), *rest.notes],
            }
        )
