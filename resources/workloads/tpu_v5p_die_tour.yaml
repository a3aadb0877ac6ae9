format: 1
description: Both TensorCores stream from HBM, and then share a GEMM
topology: tpu_v5p_die
transactions:
  - {id: stream, generate: burst, type: dma_read, src: hbm*, dst: "*.pe_dma", nbytes: 1 MiB}
  - id: gemm
    type: kernel_launch
    operator: {op: gemm, quant: bfloat16, m: 256, n: 8192, k: 4096}
    mapping: auto
    after: [stream]
