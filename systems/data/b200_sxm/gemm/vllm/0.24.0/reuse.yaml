# The fp8_block rows of this version timed the host's launches. SGLang runs the same DeepGEMM kernels.
reuse:
  - {table: gemm_perf, from_backend: sglang, from_version: 0.5.14}
