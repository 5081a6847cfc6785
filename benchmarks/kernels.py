"""Generated C++: `verify` of the corpus's sound kernels, and `run --generated` at a real size."""

import re
import shutil
from functools import partial

import numpy as np

import ascir_dump
from benchmarks.inputs import EXAMPLES
from benchmarks.timing import Figure, best, command, megabytes, once

KERNELS = EXAMPLES.parent.parent / "shared" / "corpus" / "kernels"
RMS_NORMS = {"2201": EXAMPLES.parent / "tests/data/kernels/rms_norm_2201", "3510": EXAMPLES / "rms_norm_kernel"}
ROUTINE = """// Routine {0}
template <typename T>
inline __aicore__ void Routine{0}(const LocalTensor<T> &dst, int n) {{
  for (int i = 0; i < n; i++) {{
    Duplicate(dst[i * ONE_BLK_SIZE], static_cast<T>(0), n - i);
  }}
}}
"""


def rms_norm(arch, folder, dtype=np.float16, rows=4096, columns=4096):
    """The compiler's kernel for 14 × 32 f16 values, with other sizes in their place, and perhaps f32."""
    folder.mkdir()
    for name in ("asc_graph.py", "asc_kernel.py"):
        text = re.sub(r"(?<![\w.])14\b", str(rows), (RMS_NORMS[arch] / name).read_text())
        text = re.sub(
            r"(?m)^(?!.*// const).*$", lambda line: re.sub(r"(?<![\w.])32\b(?! ?/)", str(columns), line[0]), text
        )
        if dtype is np.float32:
            text = re.sub(r"\bhalf\b", "float", text).replace("float16", "float32").replace("_size * 2;", "_size * 4;")
        (folder / name).write_text(text)
    return folder


def plain_rms_norm(weight, x):
    wide = x.astype(np.float32, copy=False)
    result = wide * (1 / np.sqrt((wide * wide).mean(1, keepdims=True) + 1e-6)) * weight.astype(np.float32)
    return result.astype(x.dtype, copy=False)


def with_library(folder, lines=7000):
    """The compiler's argmax kernel, after that many lines like those of the library that it pastes in."""
    code = shutil.copytree(EXAMPLES / "argmax", folder) / "argmax_dyn_op_kernel.cpp"
    code.write_text("".join(map(ROUTINE.format, range(lines // ROUTINE.count("\n")))) + code.read_text())
    return folder


def kernels(scratch):
    cut, whole = best(
        *(partial(ascir_dump.verify, own) for own in (EXAMPLES / "argmax", with_library(scratch / "uncut")))
    )
    yield Figure(
        "`verify`, a kernel with 7,000 lines of library", whole.cpu / cut.cpu, 1.5, "× without them", whole.cpu
    )
    for arch, dtype in (("2201", np.float16), ("3510", np.float16), ("2201", np.float32)):
        folder = rms_norm(arch, scratch / f"{arch}_{np.dtype(dtype)}", dtype)
        x = np.random.default_rng(0).standard_normal((4096, 4096), np.float32).astype(dtype)
        ours = partial(ascir_dump.run, folder, [x, x[0]], generated=True)
        assert ours().document.status == 0
        theirs, own = best(partial(plain_rms_norm, x[0], x), ours, rounds=5)
        what = f"`run --generated`, an RMS norm of 16 million {np.dtype(dtype)} elements, arch {arch}"
        yield Figure(what, own.cpu / theirs.cpu, 4, "× NumPy", own.cpu)
    large = rms_norm("3510", scratch / "large", rows=2**20)
    yield Figure("`verify`, a generated kernel of 4 billion elements", once(command("verify", large)).cpu, 5, "s")
    yield Figure("`verify` of the same, peak memory", megabytes("verify", large), 2000, "MB")
    if not KERNELS.is_dir():
        return
    good = KERNELS / "good"
    check, verify = best(command("check", good), command("verify", good), rounds=3)
    yield Figure("`verify`, 164 compiles with their C++, CPU time", verify.cpu / check.cpu, 3, "× `check`", verify.cpu)
    slowest = max(sorted(KERNELS.glob("*/*/")), key=lambda folder: once(partial(ascir_dump.verify, folder)).cpu)
    yield Figure("`verify`, the slowest compile with C++", once(command("verify", slowest)).cpu, 5, "s")
