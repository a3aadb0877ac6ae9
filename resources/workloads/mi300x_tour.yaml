format: 1
description: One load from each level of memory, and then a GEMM on the whole chip
topology: mi300x
transactions:
  - {id: l1_hit, <<: &load {type: dma_read, dst: iod0.xcd0.cu0.pe_dma, nbytes: 64}, src: iod0.xcd0.cu0.l1}
  - {id: l2_hit, <<: *load, src: iod0.xcd0.l2, after: [l1_hit]}
  - {id: near_cache_hit, <<: *load, src: iod0.infinity_cache0, after: [l2_hit]}
  - {id: far_cache_hit, <<: *load, src: iod3.infinity_cache0, after: [near_cache_hit]}
  - {id: near_stack, <<: *load, src: hbm0, after: [far_cache_hit]}
  - {id: far_stack, <<: *load, src: hbm7, after: [near_stack]}
  - id: gemm
    type: kernel_launch
    operator: {op: gemm, quant: bfloat16, m: 256, n: 8192, k: 4096}
    mapping: auto
    after: [far_stack]
