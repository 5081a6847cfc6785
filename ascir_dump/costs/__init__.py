"""Where time and bytes go: what a candidate moves and wastes, and what a profile measured."""
