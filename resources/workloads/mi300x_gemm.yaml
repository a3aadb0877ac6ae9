format: 1
description: One large GEMM, tiled over every CU
topology: mi300x
transactions:
  - {id: gemm, type: kernel_launch, operator: {op: gemm, m: 8192, n: 8192, k: 8192}, mapping: auto}
