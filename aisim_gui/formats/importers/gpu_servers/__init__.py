"""Importers for GPU servers: NCCL's XML, and the output of nvidia-smi and rocm-smi."""
