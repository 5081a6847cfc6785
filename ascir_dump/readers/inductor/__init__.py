"""What PyTorch's inductor writes around a kernel's script. It is all Python or near it, and is parsed, never run."""
