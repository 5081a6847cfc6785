"""Where a kernel's tensors live, and how many bytes that takes."""
