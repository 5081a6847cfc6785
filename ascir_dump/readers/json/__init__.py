"""JSON: our own `graph.json`, and the compiler's envelope around a GE graph."""
