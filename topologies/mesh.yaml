format: 1
name: mesh
description: A 6×6 mesh of tiles, each with a router, a DMA engine and an SRAM
illustrative: true  # plausible values, not those of a real product

params:
  side: 6
  link_bw: 64 GB/s

templates:
  tile:
    nodes:
      router: {kind: router, pj_per_bit: 0.1, overhead_ns: 1, pos_mm: [0.6, 0.4], size_mm: [0.9, 0.55]}
      pe_dma: {kind: pe_dma, pj_per_bit: 0.05, overhead_ns: 2, channels: 4, pos_mm: [-0.55, -0.4], size_mm: [1, 0.5]}
      sram: {kind: sram, pj_per_bit: 0.2, overhead_ns: 4, slots: 2, capacity_bytes: 2 MiB,
         pos_mm: [-0.55, 0.9], size_mm: [1, 0.5]}
    links:
      - {src: [pe_dma, sram], dst: router, bw_gbs: 128, distance_mm: 1}

# Energy: the wire's figure is from Dally et al., CACM 2020 (14 nm). The nodes' figures are estimates.
system: {ns_per_mm: 0.1, pj_per_bit_mm: 0.1}

nodes:
  tile: {template: tile, grid: [$side, $side], pitch_mm: [4.4, 2.8]}

links:
  - {connect: mesh, among: tile*.router, bw_gbs: $link_bw, distance_mm: 3}
