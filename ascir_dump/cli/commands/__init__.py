"""One module a command. Each calls its click command `command`, and is imported only when that runs."""
