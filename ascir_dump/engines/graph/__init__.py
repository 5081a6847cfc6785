"""Run a graph as whole tensors. That takes any dump, and is blind to loops, layout and storage."""
