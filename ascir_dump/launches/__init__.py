"""Which candidate runs and with which sizes: from the runtime's log, or as far as the dumps settle it."""
