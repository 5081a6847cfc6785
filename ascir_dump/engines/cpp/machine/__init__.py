"""The chip as a kernel sees it: cores, their UB and queues, global memory, and the registers of arch 3510."""
