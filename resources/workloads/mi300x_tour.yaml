format: 1
description: One load from each level of memory, and then every CU streaming from HBM
topology: mi300x
transactions:
  - {id: l1_hit, <<: &load {type: dma_read, dst: iod0.xcd0.cu0.pe_dma, nbytes: 64}, src: iod0.xcd0.cu0.l1}
  - {id: l2_hit, <<: *load, src: iod0.xcd0.l2, after: [l1_hit]}
  - {id: near_cache_hit, <<: *load, src: iod0.infinity_cache0, after: [l2_hit]}
  - {id: far_cache_hit, <<: *load, src: iod3.infinity_cache0, after: [near_cache_hit]}
  - {id: near_stack, <<: *load, src: hbm0, after: [far_cache_hit]}
  - {id: far_stack, <<: *load, src: hbm7, after: [near_stack]}
  - {id: stream, generate: burst, type: dma_read, src: hbm*, dst: "*.pe_dma", nbytes: 8 KiB, after: [far_stack]}
