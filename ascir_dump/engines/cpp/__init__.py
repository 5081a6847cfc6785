"""Run the C++ that the compiler generates. `language` translates it, `machine` is the chip, and `calls` its library."""
