"""A debug folder: its files, the kernels that they belong to, and each kernel's stages and candidates."""
