"""One module a command. Each holds a click command of its own name, and is imported only when that runs."""
