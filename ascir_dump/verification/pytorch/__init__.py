"""The first two links of the chain: from the inductor's loop IR to the script, and from the model to the kernel."""
