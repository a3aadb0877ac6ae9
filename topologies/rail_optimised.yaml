format: 1
name: rail_optimised
description: Four servers of four GPUs, with a rail switch for each GPU position and sprayed routes between rails
illustrative: true  # plausible values, not those of a real product

params:
  servers: 4
  scale_up_bw: 400 GB/s  # a GPU to its server's switch
  nic_bw: 400 Gb/s
  uplink_bw: 100 Gb/s    # one of a rail's four cables to the spines, which makes it 4:1 oversubscribed
  switch_ns: 300

system: {ns_per_mm: 5 ns/m, routing: sprayed}

# The energy figures are estimates: 5 pJ/bit over copper, and 40 through a pair of optical modules.
templates:
  server:
    nodes:
      nic: {kind: nic, pj_per_bit: 10, overhead_ns: 400, count: 4,
         pos_mm: [-10.5, -7], pitch_mm: [7, 0], size_mm: [6.2, 3.4]}
      gpu: {kind: gpu, pj_per_bit: 4, overhead_ns: 500, count: 4,
         pos_mm: [-10.5, 0], pitch_mm: [7, 0], size_mm: [6.2, 5]}
      switch: {kind: switch, pj_per_bit: 5, overhead_ns: 100, reduces: true, pos_mm: [0, 7], size_mm: [27.2, 3.4]}
    links:
      - {src: gpu*, dst: switch, bw_gbs: $scale_up_bw, latency_ns: 50, pj_per_bit: 5}
      - {connect: pairs, src: gpu*, dst: nic*, bw_gbs: $nic_bw, latency_ns: 100, pj_per_bit: 5}

nodes:
  spine:
    {kind: switch, pj_per_bit: 5, overhead_ns: $switch_ns, count: 2, size_mm: [13, 4.5],
     pos_mm: [$servers * 16 - 40, -47], pitch_mm: [48, 0]}
  rail:
    {kind: switch, pj_per_bit: 5, overhead_ns: $switch_ns, count: 4, size_mm: [13, 4.5],
     pos_mm: [$servers * 4 - 16, -32], pitch_mm: [$servers * 8, 0]}
  server: {template: server, count: $servers, pos_mm: [0, 0], pitch_mm: [32, 0]}

links:
  - {src: server*.nic0, dst: rail0, bw_gbs: $nic_bw, distance_mm: 10 m, pj_per_bit: 40}
  - {src: server*.nic1, dst: rail1, bw_gbs: $nic_bw, distance_mm: 10 m, pj_per_bit: 40}
  - {src: server*.nic2, dst: rail2, bw_gbs: $nic_bw, distance_mm: 10 m, pj_per_bit: 40}
  - {src: server*.nic3, dst: rail3, bw_gbs: $nic_bw, distance_mm: 10 m, pj_per_bit: 40}
  # Two parallel cables from each rail to each spine.
  - {id: a, connect: all, src: rail*, dst: spine*, bw_gbs: $uplink_bw, distance_mm: 30 m, pj_per_bit: 40}
  - {id: b, connect: all, src: rail*, dst: spine*, bw_gbs: $uplink_bw, distance_mm: 30 m, pj_per_bit: 40}
