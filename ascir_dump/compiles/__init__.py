"""What a command was given: its files, the kernels that they make up, and each kernel's parts."""
