format: 1
name: torus_3d
description: A 3×4×3 torus of GPUs that forward for each other, in dimension order
illustrative: true  # plausible values, not those of a real product

params:
  size_x: 3  # within a tray, drawn along its diagonal
  size_y: 4  # trays across
  size_z: 3  # trays down
  link_bw: 50 GB/s
  link_ns: 400

# A route goes along x, then y, then z, each time the shorter way round.
system: {routing: dimension_order}

# The energy figures are estimates.
templates:
  tray:
    nodes:
      gpu:
        {kind: gpu, pj_per_bit: 2, transit: true, overhead_ns: 100, count: $size_x,
         pos_mm: [0, 0], pitch_mm: [9.5, -5], size_mm: [7, 3]}

nodes:
  tray: {template: tray, grid: [$size_y, $size_z], pitch_mm: [$size_x * 9.5 + 5, $size_x * 5 + 5]}

links:
  - {connect: torus, among: tray*.gpu*, shape: [$size_x, $size_y, $size_z], bw_gbs: $link_bw, latency_ns: $link_ns,
     pj_per_bit: 5}
