format: 1
name: fat_tree
description: Sixteen GPUs in a three-level fat tree of four-port switches, with hashed routes
illustrative: true  # plausible values, not those of a real product

params:
  port_bw: 400 Gb/s    # a GPU to its leaf
  uplink_bw: 400 Gb/s  # lower it to oversubscribe the tree
  switch_ns: 300

# Each flow takes one of the equal-cost routes, so two flows may collide. `sprayed` would split each over all routes.
system: {ns_per_mm: 5 ns/m, routing: hashed}

# The energy figures are estimates: 5 pJ/bit over copper, and 40 through a pair of optical modules.
templates:
  pod:
    nodes:
      agg: {kind: switch, pj_per_bit: 5, overhead_ns: $switch_ns, count: 2,
         pos_mm: [-7, -22], pitch_mm: [14, 0], size_mm: [10, 4.5]}
      leaf: {kind: switch, pj_per_bit: 5, overhead_ns: $switch_ns, count: 2,
         pos_mm: [-7, -10], pitch_mm: [14, 0], size_mm: [10, 4.5]}
      gpu: {kind: gpu, pj_per_bit: 4, overhead_ns: 500, count: 4,
         pos_mm: [-10.5, 0], pitch_mm: [7, 0], size_mm: [6.2, 5]}
    links:
      - {src: "gpu[01]", dst: leaf0, bw_gbs: $port_bw, distance_mm: 2 m, pj_per_bit: 5}
      - {src: "gpu[23]", dst: leaf1, bw_gbs: $port_bw, distance_mm: 2 m, pj_per_bit: 5}
      - {connect: all, src: leaf*, dst: agg*, bw_gbs: $uplink_bw, distance_mm: 10 m, pj_per_bit: 40}

nodes:
  core: {kind: switch, pj_per_bit: 5, overhead_ns: $switch_ns, count: 4,
     pos_mm: [12, -46], pitch_mm: [24, 0], size_mm: [12, 5]}
  pod: {template: pod, count: 4, pos_mm: [0, 0], pitch_mm: [32, 0]}

links:
  - {connect: all, src: pod*.agg0, dst: "core[01]", bw_gbs: $uplink_bw, distance_mm: 30 m, pj_per_bit: 40}
  - {connect: all, src: pod*.agg1, dst: "core[23]", bw_gbs: $uplink_bw, distance_mm: 30 m, pj_per_bit: 40}
