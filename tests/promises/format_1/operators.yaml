format: 1
operators:
  - {op: gemm, quant: fp8, m: 64, n: 4096, k: 4096, name: up, count: 2}
