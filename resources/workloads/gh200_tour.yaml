format: 1
description: One load from each level of memory, every SM streaming from HBM, and a copy from the CPU
topology: gh200
transactions:
  - {id: l1_hit, type: dma_read, src: gpc0.sm0.l1, dst: gpc0.sm0.pe_dma, nbytes: 64}
  - {id: near_l2_hit, type: dma_read, src: l2_0, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [l1_hit]}
  - {id: far_l2_hit, type: dma_read, src: l2_1, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [near_l2_hit]}
  - {id: near_stack, type: dma_read, src: hbm0, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [far_l2_hit]}
  - {id: far_stack, type: dma_read, src: hbm3, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [near_stack]}
  - {id: cpu_memory, type: dma_read, src: lpddr, dst: gpc0.sm0.pe_dma, nbytes: 64, after: [far_stack]}
  - {id: stream, generate: burst, type: dma_read, src: hbm*, dst: "*.pe_dma", nbytes: 16 KiB, after: [cpu_memory]}
  - {id: from_cpu, src: lpddr, dst: vram, nbytes: 768 KiB, after: [stream]}
