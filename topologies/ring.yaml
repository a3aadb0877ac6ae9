format: 1
name: ring
description: The mesh's 36 tiles on one two-way ring, which has the least wire and the longest routes
illustrative: true  # plausible values, not those of a real product

params:
  pitch: 3 mm
  link_bw: 64 GB/s

# Energy: the wire's figure is from Dally et al., CACM 2020 (14 nm). The nodes' figures are estimates.
system: {ns_per_mm: 0.1, pj_per_bit_mm: 0.1, routing: dimension_order}

templates:
  tile:
    params: {x: 0, y: 0, box: [0.34 * $pitch, 0.18 * $pitch]}  # x and y are in pitches
    nodes:
      router: {kind: router, pj_per_bit: 0.1, overhead_ns: 1, pos_mm: [$x * $pitch, $y * $pitch],
         size_mm: [0.26 * $pitch, 0.14 * $pitch]}
      pe_dma: {kind: pe_dma, pj_per_bit: 0.05, overhead_ns: 2, channels: 4,
         pos_mm: [($x - 0.24) * $pitch, ($y - 0.2) * $pitch], size_mm: $box}
      sram: {kind: sram, pj_per_bit: 0.2, overhead_ns: 4, slots: 2, capacity_bytes: 2 MiB,
         pos_mm: [($x - 0.24) * $pitch, ($y + 0.2) * $pitch], size_mm: $box}
    links:
      - {src: [pe_dma, sram], dst: router, bw_gbs: 128, distance_mm: 1}

nodes:
  # The ring goes out along the top row, and comes back along the bottom one.
  tile: {template: tile, count: 36, with: {x: $i + $i // 18 * (35 - 2 * $i), y: $i // 18}}

links:
  - {connect: ring, among: tile*.router, bw_gbs: $link_bw, dimension: 0, distance_mm: $pitch}
