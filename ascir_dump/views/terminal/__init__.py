"""One module a command: its document as plain lines."""
