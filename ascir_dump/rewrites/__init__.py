"""Graphs that are made from other graphs, to be handed on."""
