"""What each call of the kernel library does. Importing a module of one topic enters its calls in the table."""

from ascir_dump.engines.cpp.calls import elementwise, moving, pipes, reducing, vectors

__all__ = ["elementwise", "moving", "pipes", "reducing", "vectors"]
