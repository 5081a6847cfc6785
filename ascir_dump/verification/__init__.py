"""The verdicts: whether each link of a compile computes what went in, and if not, since where."""
