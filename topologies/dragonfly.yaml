format: 1
name: dragonfly
description: Four groups of three routers and six GPUs, with one global link between every two groups
illustrative: true  # plausible values, not those of a real product

params:
  port_bw: 400 Gb/s    # a GPU to its router
  local_bw: 1600 Gb/s  # within a group
  global_bw: 800 Gb/s  # between groups
  router_ns: 300

# Minimal routes: at most a local, a global and another local link.
system: {ns_per_mm: 5 ns/m, routing: shortest}

# The energy figures are estimates: 5 pJ/bit over copper, and 40 through a pair of optical modules.
templates:
  group:
    params: {down: 1}  # -1 draws it upside down, so that the routers of both rows face the middle
    nodes:
      gpu: {kind: gpu, pj_per_bit: 4, overhead_ns: 500, count: 6,
         pos_mm: [-22.5, -6 * $down], pitch_mm: [9, 0], size_mm: [7.6, 4.4]}
      router0: {kind: router, pj_per_bit: 5, overhead_ns: $router_ns, pos_mm: [-18, 2 * $down], size_mm: [10, 3.6]}
      router1: {kind: router, pj_per_bit: 5, overhead_ns: $router_ns, pos_mm: [0, 6.5 * $down], size_mm: [10, 3.6]}
      router2: {kind: router, pj_per_bit: 5, overhead_ns: $router_ns, pos_mm: [18, 2 * $down], size_mm: [10, 3.6]}
    links:
      - {src: "gpu[01]", dst: router0, bw_gbs: $port_bw, distance_mm: 2 m, pj_per_bit: 5}
      - {src: "gpu[23]", dst: router1, bw_gbs: $port_bw, distance_mm: 2 m, pj_per_bit: 5}
      - {src: "gpu[45]", dst: router2, bw_gbs: $port_bw, distance_mm: 2 m, pj_per_bit: 5}
      - {connect: full, among: router*, bw_gbs: $local_bw, distance_mm: 4 m, pj_per_bit: 5}

nodes:
  group: {template: group, grid: [2, 2], pitch_mm: [70, 33], with: {down: 1 - 2 * $y}}

links:
  # Each router has one global link: across, down or along a diagonal.
  - connect: pairs
    src: [group0.router2, group2.router2, group0.router0, group1.router2, group0.router1, group1.router1]
    dst: [group1.router0, group3.router0, group2.router0, group3.router2, group3.router1, group2.router1]
    bw_gbs: $global_bw
    distance_mm: 60 m
    pj_per_bit: 40
