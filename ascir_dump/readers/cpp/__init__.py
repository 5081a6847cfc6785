"""The C++ that the compiler generates: `source` finds its functions, and `parser` gives the `syntax` of one."""
