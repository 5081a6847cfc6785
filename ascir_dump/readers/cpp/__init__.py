"""The C++ that the compiler generates. `source` reads one kernel, and `syntax` is a function's tree."""
