"""What one message of a log shows: the phase that it ends, and the kernel, arch and graphs that it names."""

import re

from ascir_dump.failures.record import Phase
from ascir_dump.model.chips import arch_of_product, platform_of

_SIGNAL = r"(?:Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception)"
_ENDINGS: dict[Phase, str] = {
    "set-up": r"[Kk]ernel (?:tiling )?load failed|^(?:\w+ )*func not found|Invalid SoC performance target"
    r"|Unsupported soc_version|Failed to (?:build wrapper|start wrapper compiler)|symbol lookup error: ",
    "input": r"dtype failed for \S+ \w+;|infer dtype failed|should has [0-9]+ input|inputs\.Size\(\)"
    r"|(?:module 'ops'|'IrAttr' object) has no attribute",
    "schedule": r"(?:^|Error: )Optimize fail",
    "codegen": r"(?:^|Error: )(?:Codegen generate \w+ failed or abort|codegen generate [\w ]{1,20} fail"
    r"|generate (?:common |ub )?tiling failed)",
    "build": r"\b[A-Z]\w+ compile failed with code|Failed to build ascend kernel"
    r"|(?:(?:_op_kernel|_tiling_func\w*)\.cpp|/(?:tikcpp|ascendc|asc|autofuse)/\S{1,300}\.h)"
    r":[0-9]+:[0-9]+: (?:fatal )?error: ",
    "tiling": r"(?:_[^\W_]+ |^)(?:kernel )?tiling failed|tiling failed in lambda"
    r"|NPU kernel .* (?:execution failed\(-1\)|(?:init|tiling\.so) failed)|get topn failed",
    # The words of a shell, of Python, of C++, and of the launchers. Other programs use the names of signals too.
    "crash": rf"(?:^|: line [0-9]+: +[0-9]+ |^\+ +|^srun: error: .*: ){_SIGNAL}(?:$|  )"
    rf"|{_SIGNAL} +\(core dumped\)$|^zsh: (?:segmentation fault|abort|bus error)|exited with code 13[49]\b"
    rf"|(?:terminated with signal |died with <Signals\.)SIG(?:SEGV|ABRT)"
    rf"|^Fatal Python error: {_SIGNAL}|^terminate called|^what\(\): +std::bad_alloc"
    r"|Signal [0-9]+ \(SIG(?:SEGV|ABRT)\) received|exited on signal (?:6|11)\b|failed \(exitcode: -(?:6|11)\)",
    "device": r"there is an (?:\w+ ){0,3}ai(?:vec|vector|core) error|errorStr: |fault kernel_name="
    r"|\[(?:vector core|aicore) (?:exception|timeout)\]|error code(?: is|:) ?5070(?:14|15|34|35)\b",
}
_ENDING = re.compile("|".join(f"({pattern})" for pattern in _ENDINGS.values()))
_PRINTS_IT = re.compile(r"std::cerr <<|\b(?:OP_LOG|GELOG)[A-Z]\(")
"""C++ that prints a message. PyTorch can log the generated code, and with it the messages that it would print."""
_FILES_OF_ARCH = {
    "2201": re.compile(r"(?:^|/)(?:v1_|platformv1)"),
    "3510": re.compile(r"(?:^|/)(?:v2_|platformv2|reg_|vf_|vector_func|v35/)"),
}


def ending(text: str) -> Phase | None:
    """Gives the phase that this message shows to have failed."""
    found = None if _PRINTS_IT.search(text) else _ENDING.search(text)
    return list(_ENDINGS)[found.lastindex - 1] if found and found.lastindex else None


def kernel_in(text: str) -> str | None:
    """Finds a kernel's name. The inductor's end with a hash; only the build driver and the device name others."""
    hashed = r"\b(?:scheduled_)?(autofused_\w{0,400}?_[0-9a-f]{32})"
    found = re.search(rf"{hashed}|(?:^|[/ ])(\w+)_op_kernel\.cpp|fault kernel_name=(?!{hashed})(\w+)", text)
    return next(filter(None, found.groups())) if found else None


def arch_in(text: str, source: str = "") -> str | None:
    if (named := re.search(r"Unknown npu arch: ([0-9]+)", text)) and platform_of(named[1]):
        return platform_of(named[1])
    if product := re.search(r"soc_version\W{1,4}(Ascend\w+)", text):
        return arch_of_product(product[1])
    return next((arch for arch, files in _FILES_OF_ARCH.items() if files.search(source)), None)


def graphs_in(text: str) -> list[str]:
    return re.findall(r"\b[Gg]raph ?[:=\[] ?\[?([^\s\[\],]+)", text)
