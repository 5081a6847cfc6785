"""Comparing the stages of a compile with the first, and finding the node at fault."""
