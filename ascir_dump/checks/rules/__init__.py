"""One module a topic. Each rule stands with its reason and remedy, and registers itself on import."""
