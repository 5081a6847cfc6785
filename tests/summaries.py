"""What must hold for the summary of any folder."""

import math
import shlex

from ascir_dump.views.terminal.tables import cells, wrapped
from tests.support import run


def rows_at_80_columns(text):
    return sum(math.ceil(cells(part) / 80) or 1 for line in text.splitlines() for part in wrapped(line, 80))


def suggested(text):
    """The arguments of each command that a summary names for more."""
    return [shlex.split(line)[3:] for line in text.splitlines() if line.startswith("  = more: ")]


def assert_is_check_and_verify(*arguments):
    """Its status and its counts are those of the two commands together. Gives its document, if it has one."""
    summary, check, verify = (run(command, *arguments, "--json") for command in ("summary", "check", "verify"))
    statuses = {check.status, verify.status}
    together = 2 if check.status == 2 else 1 if 1 in statuses else 0 if statuses == {0} else 3
    if not summary.out:
        assert (summary.status, verify.status, check.status != 1) == (2, 2, True)
        return None
    document, faults = summary.json, check.json["faults"]
    assert (summary.status, document["status"]) == (together, together)
    assert together or not any("not judged" in link["states"] for link in document["links"])
    kernels = verify.json["kernels"] if verify.out else []
    assert [(k["kernel"], k["verdict"]) for k in document["kernels"]] == [(k["kernel"], k["verdict"]) for k in kernels]
    errors = sum(fault["first"]["severity"] == "error" or fault["becomes_error"] is not None for fault in faults)
    expected = {
        ("check", "error"): errors,
        ("check", "warning"): len(faults) - errors,
        ("verify", "error"): sum(len(kernel["faults"]) for kernel in kernels),
        ("verify", "warning"): sum(len(k[key]) for k in kernels for key in ("warnings", "code_warnings", "not_finite")),
    }
    found = [(fault["command"], fault["severity"]) for fault in document["faults"]]
    assert {kind: found.count(kind) for kind in expected} == expected
    return document


def with_hash(model, digits):
    """Gives the one kernel of this folder another hash."""
    [kernel] = model.glob("autofused_*")
    old = kernel.name[-32:]
    for path in model.rglob("*.py"):
        path.write_text(path.read_text().replace(old, digits))
    kernel.rename(kernel.with_name(kernel.name.replace(old, digits)))
    return model
