format: 1
name: chiplet
description: Two packages, each a 4×4 mesh of cubes with eight PEs, HBM and SRAM
illustrative: true  # plausible values, not those of a real product

params:
  mesh_bw: 128 GB/s  # cube to cube
  ucie_bw: 64 GB/s   # package to package
  hbm_bw: 205 GB/s   # each HBM slice
  pe_bw: 256 GB/s
  pe_flops: 4 TFLOPS

templates:
  pe:
    nodes:
      pe_cpu: {kind: pe_cpu, pj_per_bit: 0.05, overhead_ns: 4, transit: true,
         pos_mm: [-0.5, 0.45], size_mm: [0.85, 0.6]}
      pe_dma: {kind: pe_dma, pj_per_bit: 0.05, overhead_ns: 2, channels: 2, pos_mm: [0.5, 0.45], size_mm: [0.85, 0.6]}
      pe_compute:
        {kind: pe_compute, pj_per_bit: 0.05, pj_per_flop: 0.5, overhead_ns: 10, pos_mm: [0, -0.35], size_mm: [1.85, 0.7],
         bfloat16_tc_flops: $pe_flops, fp8_tc_flops: $pe_flops * 2, int8_tc_flops: $pe_flops * 2,
         float32_tc_flops: $pe_flops / 4}
    links:
      - {src: pe_cpu, dst: [pe_dma, pe_compute], distance_mm: 0.5}

  cube:
    nodes:
      noc: {kind: router, pj_per_bit: 0.1, overhead_ns: 2, pos_mm: [0, 0], size_mm: [2, 1.4]}
      m_cpu: {kind: m_cpu, pj_per_bit: 0.1, overhead_ns: 5, slots: 1, pos_mm: [-4.3, 0.7], size_mm: [1.7, 0.8]}
      sram: {kind: sram, pj_per_bit: 0.5, overhead_ns: 2, bw_gbs: 512, capacity_bytes: 32 MiB,
         pos_mm: [4.3, 0.7], size_mm: [1.7, 0.8]}
      hbm:
        {kind: hbm, pj_per_bit: 3.97, grid: [2, 2], pos_mm: [-6.4, -2.6], pitch_mm: [12.8, 5.2], size_mm: [1.5, 4],
         overhead_ns: 40, slots: 4, bw_gbs: $hbm_bw, capacity_bytes: 6 GiB}
      pe: {template: pe, grid: [4, 2], pos_mm: [-3.9, -3.3], pitch_mm: [2.6, 6.8]}
    links:
      - {src: pe*.pe_dma, dst: noc, bw_gbs: $pe_bw, distance_mm: 4}
      - {src: pe*.pe_cpu, dst: noc, bw_gbs: 16, distance_mm: 4}
      - {src: m_cpu, dst: noc, bw_gbs: 128, distance_mm: 4}
      - {src: sram, dst: noc, bw_gbs: 512, distance_mm: 4}
      - {src: hbm*, dst: noc, bw_gbs: 256, distance_mm: 7}

  package:
    nodes:
      pcie_ep: {kind: pcie_ep, pj_per_bit: 5, overhead_ns: 150, channels: 8, pos_mm: [10, -10.5], size_mm: [12, 4.2]}
      io_cpu: {kind: io_cpu, pj_per_bit: 0.1, overhead_ns: 20, slots: 2, pos_mm: [27, -10.5], size_mm: [12, 4.2]}
      cube: {template: cube, grid: [4, 4], pos_mm: [0, 0], pitch_mm: [18, 13.5]}
    links:
      - {src: pcie_ep, dst: io_cpu, bw_gbs: 64, distance_mm: 17}
      - {src: io_cpu, dst: [cube1.noc, cube2.noc], bw_gbs: $mesh_bw, distance_mm: 14}
      - {connect: mesh, among: cube*.noc, bw_gbs: $mesh_bw, distance_mm: 16, latency_ns: 4}

# Energy: wire is from Dally et al., CACM 2020 (14 nm), and HBM from O'Connor et al., MICRO 2017 (HBM2).
# Every other pj_per_bit and pj_per_flop is an estimate.
system: {ns_per_mm: 0.1, pj_per_bit_mm: 0.1}

nodes:
  sip: {template: package, count: 2, pos_mm: [0, 0], pitch_mm: [86, 0]}

links:
  - src: [sip0.cube3.noc, sip0.cube7.noc, sip0.cube11.noc, sip0.cube15.noc]
    dst: [sip1.cube0.noc, sip1.cube4.noc, sip1.cube8.noc, sip1.cube12.noc]
    connect: pairs
    bw_gbs: $ucie_bw
    distance_mm: 32
    latency_ns: 25
    pj_per_bit: 2.1  # 0.5, UCIe's target for a standard package, and 16 mm of wire on the dies
