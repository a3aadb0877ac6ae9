format: 1
description: One matmul mapped three ways. `aisim execute` measures the error of each
topology: chiplet
transactions:
  - id: by_columns
    type: kernel_launch
    operator: &matmul {op: matmul, m: 32, n: 128, k: 2048}
    mapping: {pes: sip0.cube0.pe*, input: bf16, accumulator: fp32}
  - id: split_k
    type: kernel_launch
    operator: *matmul
    mapping: {pes: sip0.cube1.pe*, split_k: 4, input: bf16, accumulator: fp32}
  - id: narrow
    type: kernel_launch
    operator: *matmul
    mapping: {pes: sip0.cube2.pe*, split_k: 4, input: fp8, accumulator: fp16}
