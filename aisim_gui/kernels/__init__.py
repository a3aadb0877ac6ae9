"""Kernels that really compute, their dispatch, and the ledger of their accuracy."""
