"""More than one graph: the family tree of a compile, what each stage changed, and where a fault began."""
