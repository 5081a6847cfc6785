"""The kernel's loops, and how often each node is called in them."""
