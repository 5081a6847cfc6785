"""What a command was given: its files, the kernels that they make up, and each kernel's parts."""

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.files import KernelFiles
from ascir_dump.compiles.finding import Finding
from ascir_dump.compiles.inventory import Inventory, Skipped, Unreadable, Unverified
from ascir_dump.compiles.kernel import Kernel, Settings
from ascir_dump.compiles.launch import Candidate, Launch, Source

__all__ = ["Compile", "CompileDump", "Finding", "Inventory", "KernelFiles", "Skipped", "Unreadable", "Unverified"]
__all__ += ["Candidate", "Kernel", "Launch", "Settings", "Source"]
