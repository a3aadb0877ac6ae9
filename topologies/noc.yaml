format: 1
name: noc
description: A 6×6 network on chip for the packet engine, with small buffers
illustrative: true  # plausible values, not those of a real product

params:
  side: 6
  link_bw: 16 GB/s  # one flit in each cycle

# The energy figures are estimates.
templates:
  tile:
    nodes:
      router: {kind: router, pj_per_bit: 0.1, overhead_ns: 3, pos_mm: [0.6, 0.4], size_mm: [0.9, 0.55]}
      core: {kind: pe_dma, pj_per_bit: 0.05, pos_mm: [-0.55, -0.4], size_mm: [1, 0.5]}
    links:
      - {src: core, dst: router, bw_gbs: $link_bw, latency_ns: 1, pj_per_bit: 0.1}

system:
  engine: packets
  routing: dimension_order
  clock_ghz: 1
  flit_bytes: 16
  packet_bytes: 64
  vcs: 2
  buffer_flits: 2
  traffic: uniform

nodes:
  tile: {template: tile, grid: [$side, $side], pitch_mm: [4.4, 2.2]}

links:
  - {connect: mesh, among: tile*.router, bw_gbs: $link_bw, latency_ns: 1, pj_per_bit: 0.3}
