format: 1
name: crossbar
description: The mesh's 36 tiles on one crossbar switch, so transfers contend only at their ends
illustrative: true  # plausible values, not those of a real product

params:
  pitch: 3 mm
  link_bw: 64 GB/s
  switch_overhead: 2 ns

# Energy: the wire's figure is from Dally et al., CACM 2020 (14 nm). The nodes' figures are estimates.
system: {ns_per_mm: 0.1, pj_per_bit_mm: 0.1, routing: shortest}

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
  # The switch lies in a channel across the middle.
  tile: {template: tile, count: 36, with: {x: $i % 6, y: $i % 18 // 6 + $i // 18 * 3.8}}
  xbar: {kind: switch, pj_per_bit: 0.3, overhead_ns: $switch_overhead, pos_mm: [2.5 * $pitch, 2.9 * $pitch],
     size_mm: [5.8 * $pitch, 0.4 * $pitch]}

links:
  # Each wire runs along the rows and columns to the switch's centre.
  - {src: ["tile1[45].router", "tile2[01].router"], dst: xbar, bw_gbs: $link_bw, distance_mm: 1.4 * $pitch}
  - {src: ["tile[89].router", "tile1[369].router", "tile2[267].router"], dst: xbar, bw_gbs: $link_bw,
     distance_mm: 2.4 * $pitch}
  - {src: ["tile[237].router", "tile1[0278].router", "tile2[358].router", "tile3[23].router"], dst: xbar,
     bw_gbs: $link_bw, distance_mm: 3.4 * $pitch}
  - {src: ["tile[146].router", tile11.router, "tile2[49].router", "tile3[14].router"], dst: xbar, bw_gbs: $link_bw,
     distance_mm: 4.4 * $pitch}
  - {src: ["tile[05].router", "tile3[05].router"], dst: xbar, bw_gbs: $link_bw, distance_mm: 5.4 * $pitch}
