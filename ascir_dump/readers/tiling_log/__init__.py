"""The log of the tiling code: which candidate ran, and with which sizes."""
