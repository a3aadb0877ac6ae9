format: 1
description: One load from each level of memory, a copy from the CPU, and then a GEMM on the whole chip
topology: gh200
transactions:
  - {id: l1_hit, type: dma_read, src: gpc0.sm0.l1, dst: gpc0.sm0.pe_dma, nbytes: 64}
  - {id: near_l2_hit, type: dma_read, src: l2_0, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [l1_hit]}
  - {id: far_l2_hit, type: dma_read, src: l2_1, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [near_l2_hit]}
  - {id: near_stack, type: dma_read, src: hbm0, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [far_l2_hit]}
  - {id: far_stack, type: dma_read, src: hbm3, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [near_stack]}
  - {id: cpu_memory, type: dma_read, src: lpddr, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [far_stack]}
  - {id: from_cpu, src: lpddr, dst: vram, nbytes: 2 MiB, after: [cpu_memory]}
  - id: gemm
    type: kernel_launch
    operator: {op: gemm, quant: bfloat16, m: 256, n: 8192, k: 4096}
    mapping: auto
    after: [from_cpu]
