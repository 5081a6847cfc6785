"""What a line gives away: the phase that it ends, the kernel, and the arch."""

import re
from collections.abc import Sequence

from ascir_dump.failures.lines import LoggedError
from ascir_dump.failures.record import Phase
from ascir_dump.model.chips import arch_of_product, platform_of

_ENDINGS: dict[Phase, str] = {
    "input": r"dtype failed for \S+ \w+;|infer dtype failed|should has [0-9]+ input|inputs\.Size\(\)"
    r"|(?:module 'ops'|'IrAttr' object) has no attribute",
    "schedule": r"(?:^|Error: )Optimize fail",
    "codegen": r"(?:^|Error: )Codegen generate \w+ failed or abort",
    "build": r"(?:Device|Host|LinkObj) compile failed with code|Failed to build ascend kernel"
    r"|(?:_op_kernel|_tiling_func\w*)\.cpp:[0-9]+:[0-9]+: (?:fatal )?error: ",
    "tiling": r"_[^\W_]+ tiling failed|tiling failed in lambda|NPU kernel .* (?:execution failed\(-1\)|init failed)",
    "crash": r"Segmentation fault|Fatal Python error: (?:Aborted|Bus|Illegal|Floating)|^Aborted\b|[0-9] Aborted\b"
    r"|\bSIG(?:SEGV|ABRT)\b|\b[Ss]ignal 11\b|terminate called|std::bad_alloc",
}
_ENDING = re.compile("|".join(f"(?P<{phase}>{pattern})" for phase, pattern in _ENDINGS.items()))

_CALLERS: dict[Phase, str] = {
    "schedule": r"Failed to (?:optimize for|do schedule|unfold graph)|optimize failed, graph",
    "codegen": r"Codegen (?:parse graph|generate [\w ]+) failed",
}
"""A compile does not recover once one of these has passed the error on."""
_TILING_GENERATOR = re.compile(r"(?:^|/)(?:att/|codegen_tiling|gen_tiling|gen_model_info|\w*tiling_code_gen|\w*solver)")
_FILES_OF_ARCH = {
    "2201": re.compile(r"(?:^|/)(?:v1_|platformv1)"),
    "3510": re.compile(r"(?:^|/)(?:v2_|platformv2|reg_|vf_|vector_func|v35/)"),
}


def ending(text: str) -> Phase | None:
    """The phase of which this is the last word."""
    found = _ENDING.search(text)
    return next(phase for phase in _ENDINGS if found[phase]) if found else None


def failing_phase(chain: Sequence[LoggedError], ended: Phase | None) -> Phase | None:
    """The phase that a chain of errors shows to have failed. `ended` is the one whose last word it has, if any."""
    passed_on = (phase for error in chain for phase, caller in _CALLERS.items() if re.search(caller, error.text))
    phase = ended or next(passed_on, None)
    if phase is None and "_tiling_func" in chain[-1].source:  # the generated code that runs when the kernel is called
        return "tiling"
    return "tiling" if phase == "codegen" and any(_TILING_GENERATOR.search(e.source) for e in chain) else phase


def kernel_in(text: str) -> str | None:
    """The inductor ends a kernel's name with a hash. Other kernels are named by the build driver alone."""
    found = re.search(r"\b(?:scheduled_)?(autofused_\w{0,400}?_[0-9a-f]{32})|(?:^|[/ ])(\w+)_op_kernel\.cpp", text)
    return found[1] or found[2] if found else None


def arch_in(text: str, source: str = "") -> str | None:
    if (named := re.search(r"Unknown npu arch: ([0-9]+)", text)) and platform_of(named[1]):
        return platform_of(named[1])
    if product := re.search(r"soc_version\W{1,4}(Ascend\w+)", text):
        return arch_of_product(product[1])
    return next((arch for arch, files in _FILES_OF_ARCH.items() if files.search(source)), None)


def graphs_in(text: str) -> list[str]:
    return re.findall(r"\b[Gg]raph ?[:=\[] ?\[?([^\s\[\],]+)", text)
