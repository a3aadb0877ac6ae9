"""Compute kernels that really run, on the CPU or a GPU, with their dispatch and the ledger of their accuracy."""
