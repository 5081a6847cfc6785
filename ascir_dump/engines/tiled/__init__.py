"""Running a graph as its kernel does: core by core and tile by tile, through the UB."""
