"""What each call of the kernel library does. Importing a module of one topic enters its calls in the table."""

from ascir_dump.interpreter.generated.calls import elementwise, joining, moving, pipes, reducing, selecting, vectors
from ascir_dump.interpreter.generated.calls.table import CALLS, NO_EFFECT, Call, Site, plain_name

__all__ = [
    "CALLS",
    "NO_EFFECT",
    "Call",
    "Site",
    "elementwise",
    "joining",
    "moving",
    "pipes",
    "plain_name",
    "reducing",
    "selecting",
    "vectors",
]
