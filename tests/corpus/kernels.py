"""The compiles of the corpus that come with their generated C++."""

import json
from functools import cache, cached_property, partial

import numpy as np

from ascir_dump.compiles import kernel
from ascir_dump.compiles.scan import scan
from ascir_dump.engines.arithmetic import REAL
from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.runner import GeneratedRunner, choose_tilings
from ascir_dump.engines.memory import Buffer
from ascir_dump.engines.program import Program
from ascir_dump.verification.cpp.launches import copy_of, entry_arguments, with_kept_elements
from tests.support import CORPUS

KERNELS = CORPUS / "kernels"
INDEX = json.loads((KERNELS / "index.json").read_text()) if CORPUS.is_dir() else []
SOUND = [entry for entry in INDEX if entry["verdict"] == "sound"]
WRONG = [entry for entry in INDEX if entry["verdict"] != "sound"]
WITH_TRUTH = [entry["folder"] for entry in SOUND if entry["has_truth"] and entry.get("runnable", True)]


class Sample:
    """One of them, on the inputs of its `truth.npz`."""

    def __init__(self, folder):
        self.folder = KERNELS / folder
        [files] = scan([str(self.folder)]).kernels
        self.compile = kernel.Kernel(files, "ends")
        self.joined = self.compile.code
        self.first = Program(self.compile.roots[0].facts)
        self.shape = json.loads((self.folder / "truth.json").read_text())["bindings"]
        self.truth = dict(np.load(self.folder / "truth.npz"))
        self.arguments = entry_arguments(self.first, self.shape)
        inputs = [argument for argument in self.arguments if argument.port.kind == "in"]
        self.inputs = {a.port: Buffer(REAL.convert(self.truth[str(a.port)], a.dtype)) for a in inputs}

    @cached_property
    def code(self):
        return KernelCode(self.joined.source)

    def teams(self):
        """Every candidate is in one."""
        for groups in self.joined.source.results:
            for turn in range(max(map(len, groups))):
                yield [group[turn % len(group)] for group in groups]

    def runner(self, team, code=None, tiles=None, style="whole", **options):
        """With the sizes that it is to run at."""
        code, sizes = code or self.code, with_kept_elements(self.joined, team, self.first.facts, self.shape)
        tilings = choose_tilings(code, tiles or {candidate: {} for candidate in team}, sizes, style)
        return GeneratedRunner(code, self.arguments, tilings, layout=partial(copy_of, self.joined), **options), sizes


sample = cache(Sample)
