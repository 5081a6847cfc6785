"""Files in, graphs out. The form of a file is found from its content."""

from ascir_dump.readers.source import STDIN, pick, read, read_text

__all__ = ["STDIN", "pick", "read", "read_text"]
