"""Graphs to text that reads back."""
