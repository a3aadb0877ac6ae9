format: 1
name: a100_die
description: NVIDIA A100 SXM 80 GB, 108 SMs in 7 GPCs, two halves of L2 and 5 HBM2e stacks

# Each figure is sourced, fitted to a measurement, or assumed. The manual's page on bundled machines lists the sources.
params:
  sm_flops: 2.8889 TFLOPS    # sourced: NVIDIA's 312 TFLOPS of dense bf16, over 108 SMs
  compute_efficiency: 0.84   # fitted: to measured GEMMs
  tile_overhead: 300 ns      # fitted: to measured GEMMs
  launch_overhead: 2400 ns   # fitted: to measured GEMMs
  softmax_rate: 5            # fitted: to measured attention, in scores for each ns and SM
  accumulator_size: 128 KiB  # assumed: the part of an SM's 256 KiB of registers that can hold results

  l1_size: 164 KiB           # sourced: NVIDIA, the most shared memory in an SM
  l1_bw: 180 GB/s            # assumed: 128 B in each cycle, at 1410 MHz
  l1_latency: 23 ns          # fitted: to gpu-benches
  sm_bw: 90 GB/s             # assumed: 64 B in each cycle between an SM and L2
  bytes_in_flight: 12 KiB    # fitted: to measured GEMMs

  l2_size: 40 MiB            # sourced: NVIDIA, both halves
  l2_bw: 5400 GB/s           # fitted: to gpu-benches, both halves
  xbar_latency: 68 ns        # fitted: so that a near L2 hit takes the 146 ns of gpu-benches
  l2_access: 10 ns           # assumed: the time in one half of L2
  l2_link_latency: 42.5 ns   # fitted: so that the far half adds the 105 ns of Luo et al.
  l2_link_bw: 1350 GB/s      # assumed: half of one half's bandwidth, each way; no figure is published

  hbm_size: 80 GiB           # sourced: NVIDIA, all stacks
  hbm_bw: 2039 GB/s          # sourced: NVIDIA, the peak of all stacks
  hbm_efficiency: 0.895      # fitted: to the streaming read, triad and write of gpu-benches
  hbm_access: 183 ns         # fitted: so that the mean load takes the 391 ns of gpu-benches
  stripe_size: 4 KiB         # assumed: the real address hash is not published

  pcie_bw: 32 GB/s           # sourced: PCIe 4.0 x16, each way
  pcie_efficiency: 0.86      # assumed: as ml-engineering measured on PCIe 5.0

  flop_pj: 0.9               # assumed: an estimate, 70% of 400 W at the peak rate
  l1_pj: 0.1                 # assumed: an estimate for each bit
  l2_pj: 0.3                 # assumed: an estimate for each bit
  wire_pj_per_mm: 0.04       # assumed: an estimate for each bit; Dally et al. give 0.1 at 14 nm
  hbm_pj: 3.97               # sourced: O'Connor et al., for each bit of a whole HBM2 access
  pcie_pj: 5                 # assumed: an estimate for each bit, typical of long-reach SerDes

# A part whose pj_per_bit is 0 is counted in the estimate for the wires.
system: {pj_per_bit_mm: $wire_pj_per_mm}

memories:
  vram: {among: hbm*, stripe_bytes: $stripe_size}

templates:
  sm:
    nodes:
      pe_compute:
        kind: pe_compute
        bfloat16_tc_flops: $sm_flops
        int8_tc_flops: $sm_flops * 2
        float32_tc_flops: $sm_flops / 2
        compute_efficiency: $compute_efficiency
        scores_per_ns: $softmax_rate
        overhead_ns: $tile_overhead
        capacity_bytes: $accumulator_size
        pj_per_flop: $flop_pj
        pos_mm: [-0.95, 0]
        size_mm: [1.15, 0.7]
      l1:
        {kind: sram, overhead_ns: $l1_latency, bw_gbs: $l1_bw, capacity_bytes: $l1_size, pj_per_bit: $l1_pj,
         pos_mm: [0.1, 0], size_mm: [0.7, 0.7]}
      pe_dma:
        {kind: pe_dma, pj_per_bit: 0, outstanding_bytes: $bytes_in_flight, pos_mm: [1.05, 0], size_mm: [0.95, 0.7]}
    links:
      - {src: l1, dst: [pe_dma, pe_compute], pj_per_bit: 0}

  gpc:
    params: {tpcs: 8, side: 1}  # a TPC is a row of two SMs, and the rows run away from L2
    nodes:
      xbar: {kind: router, pj_per_bit: 0, pos_mm: [0, 0], size_mm: [6.8, 0.8]}
      sm: {template: sm, grid: [2, $tpcs], pos_mm: [-1.8, 1.2 * $side], pitch_mm: [3.6, 1.1 * $side]}
    links:
      - {src: sm*.pe_dma, dst: xbar, bw_gbs: $sm_bw, distance_mm: 5}

# The layout follows NVIDIA's block diagram. Which GPCs have the extra SMs differs from chip to chip.
nodes:
  gpc0: {template: gpc, with: {tpcs: 8, side: -1}, pos_mm: [-12, -3.4]}
  gpc1: {template: gpc, with: {tpcs: 7, side: -1}, pos_mm: [-4, -3.4]}
  gpc2: {template: gpc, with: {tpcs: 7, side: 1}, pos_mm: [-12, 4.2]}
  gpc3: {template: gpc, with: {tpcs: 8, side: 1}, pos_mm: [-4, 4.2]}
  gpc4: {template: gpc, with: {tpcs: 8, side: -1}, pos_mm: [4, -3.4]}
  gpc5: {template: gpc, with: {tpcs: 8, side: -1}, pos_mm: [12, -3.4]}
  gpc6: {template: gpc, with: {tpcs: 8, side: 1}, pos_mm: [4, 4.2]}
  l2_0: &l2
    {kind: sram, transit: true, overhead_ns: $l2_access, bw_gbs: $l2_bw / 2, capacity_bytes: $l2_size / 2,
     pj_per_bit: $l2_pj, pos_mm: [-8, 0], size_mm: [14, 3.6]}
  l2_1: {<<: *l2, pos_mm: [8, 0]}
  hbm0: &stack
    kind: hbm
    overhead_ns: $hbm_access
    bw_gbs: $hbm_bw * $hbm_efficiency / 5
    capacity_bytes: $hbm_size / 5
    pj_per_bit: $hbm_pj
    pos_mm: [-22.5, -10]
    size_mm: [8, 9]
  hbm1: {<<: *stack, pos_mm: [-22.5, 0]}
  hbm2: {<<: *stack, pos_mm: [-22.5, 10]}
  hbm3: {<<: *stack, pos_mm: [22.5, -10]}
  hbm4: {<<: *stack, pos_mm: [22.5, 0]}
  front_end: {kind: m_cpu, pj_per_bit: 0, overhead_ns: $launch_overhead, pos_mm: [-8, -17], size_mm: [14, 1.6]}
  pcie: {kind: pcie_ep, pj_per_bit: 0, pos_mm: [8, -17], size_mm: [14, 1.6]}

# A load pays twice for each link and each half of L2 that it passes: once out and once back.
links:
  - &to_l2 {src: "gpc[0-3].xbar", dst: l2_0, latency_ns: $xbar_latency, distance_mm: 5}
  - {<<: *to_l2, src: "gpc[4-7].xbar", dst: l2_1}
  - {src: l2_0, dst: l2_1, bw_gbs: $l2_link_bw, latency_ns: $l2_link_latency, distance_mm: 16}
  - &to_stacks {src: l2_0, dst: "hbm[0-2]", distance_mm: 12}
  - {<<: *to_stacks, src: l2_1, dst: "hbm[3-5]"}
  - {src: front_end, dst: l2_0, distance_mm: 16}
  - {src: pcie, dst: front_end, bw_gbs: $pcie_bw, copy_efficiency: $pcie_efficiency, pj_per_bit: $pcie_pj}
