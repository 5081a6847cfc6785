"""Run the user's command with the debug variables set, and with a recorder of kernel launches in its Python."""
