"""One module a command: the typed result that its terminal view, `--json`, the report and the library share."""
