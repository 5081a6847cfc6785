"""Word a failure that is not the compiler's: one of the front end, of GE, of the set-up, or on the device."""

import re
import shlex

from ascir_dump.checks.advice import help_text
from ascir_dump.compiles import Finding, Kernel
from ascir_dump.failures.causes import Cause
from ascir_dump.failures.console import OF_THE_TRACER
from ascir_dump.failures.cures import TO_TORCH_NPU, Cure
from ascir_dump.failures.record import Failure, Message
from ascir_dump.model import names
from ascir_dump.words import clip

LONGEST_QUOTE = 200
_OPERATOR = re.compile(r"\b(?:node|op)(?:_?name)? ?[:=\[] ?([^\s,\]]+)\]?,? ?(?:op_?)?type ?[:=\[] ?(\w+)")


def outside_finding(failure: Failure, message: Message, cause: Cause | None, kernel: Kernel | None) -> Finding[str]:
    """Words such a failure. `cause` is that of the message, if the table has one."""
    said = cause.reason_for(message.text) if cause else clip(message.text, LONGEST_QUOTE)
    if failure.phase == "device":
        where = _on_the_device(failure)
        return Finding([], f"{where}: {said}" if cause else where, _next_step(failure, kernel))
    if failure.phase == "set-up":
        return Finding([], said, "check that CANN, torch and torch_npu belong together")
    if failure.logged:
        operator = next(filter(None, map(_OPERATOR.search, failure.texts)), None)
        at = f"at the operator `{operator[1]}` ({operator[2]})" if operator else "and the log names no operator"
        return Finding([], f"GE stopped {at}", "check that operator's shapes, or send the plog to the makers of GE")
    if message.text.startswith(OF_THE_TRACER):
        help = f"see whether that line runs without torch.compile. If it does, {Cure.LEAVE_OUT.value}"
        return Finding([], said, help)
    return Finding([], said, help_text(TO_TORCH_NPU, [(cause and cause.cure) or Cure.LEAVE_OUT]))


def _on_the_device(failure: Failure) -> str:
    """Names the kernel and its core."""
    text = " ".join(failure.texts)
    article, unit = ("a", "vector core") if re.search("aivec|vector core|50703[45]", text) else ("an", "AI Core")
    number = re.search(r"core id is ([0-9]+)", text)
    name = names.short_hash(failure.kernel) if failure.kernel else "a kernel that the log does not name"
    core = f"{unit} {number[1]}" if number else f"{article} {unit}"
    return f"{name} raised an exception on {core}"


def _next_step(failure: Failure, kernel: Kernel | None) -> str:
    if kernel:
        folder = kernel.files.model.path if kernel.files.model else kernel.files.folder or "."
        paths = [folder, *(path for path in kernel.files.code if not path.startswith(folder))]
        command = shlex.join(["ascir-dump", "verify", *paths, "--kernel", names.short_hash(kernel.name)])
        return f"`{command}` looks for an access outside a buffer; --set gives it the sizes of that call"
    if failure.kernel is None:
        return "give the plog too, which names the kernel: it lies under ~/ascend/log/debug/plog"
    if names.is_fused_kernel(failure.kernel):
        return "add the folder with its script and its C++: `verify` then looks for an access outside a buffer"
    return "that is no fused kernel: check the indices and sizes that it is given"
