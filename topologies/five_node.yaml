format: 1
name: five_node
description: Two DMA engines, a router and two memories, small enough to check by hand
illustrative: true  # round numbers, for teaching; the energy figures are estimates too

system: {ns_per_mm: 0.5, pj_per_bit_mm: 0.1}

nodes:
  dma0: {kind: pe_dma, overhead_ns: 2, channels: 1, pj_per_bit: 0.1, pos_mm: [0, 0]}
  dma1: {kind: pe_dma, overhead_ns: 2, channels: 1, pj_per_bit: 0.1, pos_mm: [0, 4]}
  noc: {kind: router, overhead_ns: 1, pj_per_bit: 0.5, pos_mm: [6, 2]}
  hbm: {kind: hbm, overhead_ns: 20, slots: 1, pj_per_bit: 4, pos_mm: [12, 0]}
  sram: {kind: sram, overhead_ns: 2, pj_per_bit: 0.3, pos_mm: [12, 4]}

links:
  - {src: dma0, dst: noc, bw_gbs: 200, distance_mm: 4}
  - {src: dma1, dst: noc, bw_gbs: 200, distance_mm: 4}
  - {src: noc, dst: hbm, bw_gbs: 100, distance_mm: 10}
  - {src: noc, dst: sram, bw_gbs: 400, distance_mm: 2}
