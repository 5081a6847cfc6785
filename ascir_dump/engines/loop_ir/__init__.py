"""Run the inductor's loop IR: PyTorch's own statement of what a kernel must compute."""
