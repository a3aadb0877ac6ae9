format: 1
name: tpu_v5p
description: A slice of Google TPU v5p chips, a torus if it is made of whole 4×4×4 cubes, and otherwise a mesh

# Each figure is sourced or assumed, and none is measured. The manual's page on bundled machines lists the sources.
params:
  size_x: 4          # the largest slice is 16×20×28
  size_y: 4          # rows across the drawing
  size_z: 4          # rows down the drawing
  ici_bw: 90 GB/s    # sourced: the scaling book, one link each way
  ici_latency: 1 us  # sourced: the scaling book, one hop
  ici_pj: 5          # assumed: an estimate for each bit, typical of long-reach SerDes

templates:
  row:  # the chips along x, drawn on a diagonal
    nodes:
      chip:
        {kind: tpu, pj_per_bit: 0, die: tpu_v5p_die, transit: true, count: $size_x,
         pos_mm: [0, 0], pitch_mm: [9.5, -4.5], size_mm: [8, 3.4]}

nodes:
  row: {template: row, grid: [$size_y, $size_z], pitch_mm: [$size_x * 9.5 + 5, $size_x * 4.5 + 6]}

# Optical switches close the edges, and they join only whole cubes.
links:
  - {connect: torus, wrap_multiple: 4, among: row*.chip*, shape: [$size_x, $size_y, $size_z],
     bw_gbs: $ici_bw, latency_ns: $ici_latency, pj_per_bit: $ici_pj}
