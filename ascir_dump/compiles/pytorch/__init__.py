"""What PyTorch's debug folder says of a kernel: what it must compute, who calls it, and from which source lines."""
