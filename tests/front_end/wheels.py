"""Takes the front end out of a torch-npu wheel, and edits that copy so that it compiles CPU tensors."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

_PINS = Path(__file__).with_name("versions.txt").read_text().splitlines()
RELEASES = [pin.removeprefix("torch-npu==") for pin in _PINS if pin.startswith("torch-npu==")]

_PACKAGE = "torch_npu/_inductor/ascendc"


def download(release, folder):
    """Gives the release's wheel, which is fetched once. Only its Python files are used, so any platform's will do."""
    pattern = f"torch_npu-{release}-*.whl"
    if not any(folder.glob(pattern)):
        platform = ["--only-binary=:all:", "--python-version=3.11", "--platform=manylinux_2_28_x86_64"]
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
        subprocess.run([*pip, *platform, f"torch-npu=={release}"], check=True)
    return next(folder.glob(pattern))


def unpack(wheel, chip, folder):
    """Puts the front end under `folder`, as it would be on a host with that chip: A2, A3 or A5."""
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith(f"{_PACKAGE}/")])
    package = folder / _PACKAGE
    # Before 2.15 the CPU mode is there, and no option turns it on. An option that a release lacks is dropped.
    _edit(package, "config.py", r"^_allowed_debug_options = \{", r"\g<0>'cpu',")
    _edit(package, "config.py", r"^for opt in debug_options:", r"debug_options &= _allowed_debug_options\n\g<0>")
    _edit(package, "config.py", r"^debugging_on_cpu = .*", "debugging_on_cpu = True")
    _edit(package, "common/__init__.py", r"^current_soc = .*", f"current_soc = Soc.{chip}")
    # CPU tensors take the device's paths.
    _edit(package, "**/*.py", r'''(\.type|"type", None\)) ([!=]=) "npu"''', r'\1 \2 "cpu"')
    _edit(package, "**/*.py", r"^.*GPU_TYPES.*", lambda line: line[0].replace('"npu"', '"cpu"'))
    _edit(package, "passes/*.py", r'"NPU"\)', '"PrivateUse1")')
    # Only an input of no dimensions is a scalar on the host. A buffer that a kernel wrote would be on the device.
    only_inputs = r"\g<0>    if name not in V.graph.graph_inputs: return False\n"
    _edit(package, "common/utils.py", r"^def is_cpu_0d_scalar\(name.*\n", only_inputs)


def _edit(package, files, pattern, replacement):
    edits = 0
    for file in package.glob(files):
        text, count = re.subn(pattern, replacement, file.read_text("utf-8"), flags=re.MULTILINE)
        file.write_text(text, "utf-8")
        edits += count
    if not edits:
        raise LookupError(f"this release has nothing like {pattern!r} in {files}")
