"""The C++ that the compiler generates. `files` reads it, `source` is one kernel, and `syntax` a function's tree."""
