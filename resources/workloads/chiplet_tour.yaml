format: 1
description: The host loads weights, a GEMM runs, and DMAs crowd one HBM slice and the package boundary
topology: chiplet
transactions:
  - {id: weights, type: memory_write, dst: sip0.cube5.hbm0, nbytes: 128 KiB}
  - id: gemm
    type: kernel_launch
    after: [weights]
    operator: {op: gemm, quant: bfloat16, m: 128, n: 512, k: 512}
    args:
      - {name: alpha, value: 1.0}
      - {name: x, shards: [{pe: sip0.cube5.pe*, nbytes: 128 KiB, memory: sram}]}
      - {name: w, shards: [{pe: sip0.cube5.pe*, nbytes: 64 KiB}]}
      - {name: y, access: write, shards: [{pe: sip0.cube5.pe*, nbytes: 16 KiB}]}
  - {id: result, type: memory_read, src_pa: 0x00_05_01_0000000000, nbytes: 64 KiB, after: [gemm]}
  - {id: fetch, generate: neighbour, type: dma_read, shift: 0, src: "sip1.cube[04].hbm*", dst: sip0.cube6.pe*.pe_dma,
     nbytes: 32 KiB, at_ns: 1 us, gap_ns: 250}
  - {id: gather, generate: hot_spot, src: sip1.cube*.pe0.pe_dma, dst: sip1.cube*.hbm0, hot: sip1.cube10.hbm0,
     hot_share: 0.6, count: 48, nbytes: 64 KiB, gap_ns: 150, arrivals: poisson, seed: 3}
