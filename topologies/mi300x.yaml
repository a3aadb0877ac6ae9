format: 1
name: mi300x
description: AMD MI300X, 304 CUs on 8 compute dies, over 4 base dies with Infinity Cache, and 8 HBM3 stacks

# Each figure is sourced, fitted to a measurement, or assumed. The manual's page on bundled machines lists the sources.
params:
  cu_flops: 4.3007 TFLOPS    # sourced: AMD's 1307.4 TFLOPS of dense bf16, over 304 CUs
  compute_efficiency: 0.5    # assumed: no GEMM measurements are bundled for this chip
  tile_overhead: 0 ns        # assumed: no GEMM measurements are bundled for this chip
  launch_overhead: 1 us      # assumed: no GEMM measurements are bundled for this chip
  accumulator_size: 256 KiB  # assumed: half of a CU's vector registers

  l1_size: 64 KiB            # assumed: a CU's local data share stands for its L1 too
  l1_bw: 268 GB/s            # assumed: 128 B in each cycle, at 2092 MHz
  l1_latency: 57 ns          # fitted: to gpu-benches
  cu_bw: 134 GB/s            # assumed: 64 B in each cycle between a CU and L2
  bytes_in_flight: 16 KiB    # assumed: what a tuned kernel keeps in flight on each CU

  l2_size: 4 MiB             # sourced: AMD, on each compute die
  l2_bw: 4284 GB/s           # assumed: 2 KiB in each cycle, on each compute die
  xbar_latency: 46 ns        # fitted: so that an L2 hit takes the 102 ns of gpu-benches
  l2_access: 10 ns           # assumed: the time in L2 itself

  xcd_bw: 2142 GB/s          # assumed: 1 KiB in each cycle between a compute die and its base die
  xcd_latency: 33 ns         # fitted: so that the mean Infinity Cache hit takes the 218 ns of gpu-benches
  d2d_x_bw: 1200 GB/s        # assumed: AMD's 2.4 TB/s between base dies, taken as both directions together
  d2d_y_bw: 1500 GB/s        # assumed: AMD's 3.0 TB/s between base dies, taken as both directions together
  d2d_latency: 15 ns         # assumed: no figure is published

  cache_size: 256 MiB        # sourced: AMD, all of Infinity Cache
  cache_bw: 17000 GB/s       # sourced: AMD, the peak of all of Infinity Cache
  cache_access: 10 ns        # assumed: the time in Infinity Cache itself

  hbm_size: 192 GiB          # sourced: AMD, all stacks
  hbm_bw: 5300 GB/s          # sourced: AMD, the peak of all stacks
  hbm_efficiency: 0.829      # fitted: between the streaming triad and write of gpu-benches
  hbm_access: 206 ns         # fitted: so that the mean load takes the 434 ns of gpu-benches
  stripe_size: 4 KiB         # assumed: mode NPS1, which spreads addresses over all eight stacks

  pcie_bw: 64 GB/s           # sourced: PCIe 5.0 x16, each way
  pcie_efficiency: 0.86      # fitted: to the 55 GB/s in ml-engineering

  flop_pj: 0.4               # assumed: an estimate, 70% of 750 W at the peak rate
  l1_pj: 0.1                 # assumed: an estimate for each bit
  cache_pj: 0.3              # assumed: an estimate for each bit, in L2 or Infinity Cache
  wire_pj_per_mm: 0.04       # assumed: an estimate for each bit; Dally et al. give 0.1 at 14 nm
  bond_pj: 0.05              # assumed: an estimate for each bit; hybrid bonds are quoted at 0.01 to 0.05
  d2d_pj: 0.3                # assumed: an estimate for each bit; Nishi et al. measured 0.297 on a similar link
  hbm_pj: 3.75               # assumed: an estimate for each bit; O'Connor et al. give 3.97 for HBM2
  pcie_pj: 5                 # assumed: an estimate for each bit, typical of long-reach SerDes

# A part whose pj_per_bit is 0 is counted in the estimate for the wires.
system: {pj_per_bit_mm: $wire_pj_per_mm}

memories:
  vram: {among: hbm*, stripe_bytes: $stripe_size}

templates:
  cu:
    nodes:
      pe_compute:
        kind: pe_compute
        bfloat16_tc_flops: $cu_flops
        int8_tc_flops: $cu_flops * 2
        fp8_tc_flops: $cu_flops * 2
        float32_tc_flops: $cu_flops / 2
        compute_efficiency: $compute_efficiency
        overhead_ns: $tile_overhead
        capacity_bytes: $accumulator_size
        pj_per_flop: $flop_pj
        pos_mm: [0, -0.25]
        size_mm: [1.1, 0.4]
      l1:
        {kind: sram, overhead_ns: $l1_latency, bw_gbs: $l1_bw, capacity_bytes: $l1_size, pj_per_bit: $l1_pj,
         pos_mm: [-0.37, 0.25], size_mm: [0.36, 0.34]}
      pe_dma:
        {kind: pe_dma, pj_per_bit: 0, outstanding_bytes: $bytes_in_flight, pos_mm: [0.24, 0.25], size_mm: [0.62, 0.34]}
    links:
      - {src: l1, dst: [pe_dma, pe_compute], pj_per_bit: 0}

  xcd:
    params: {side: 1}  # the rows of CUs run away from L2, on this side
    nodes:
      l2:
        {kind: sram, transit: true, overhead_ns: $l2_access, bw_gbs: $l2_bw, capacity_bytes: $l2_size,
         pj_per_bit: $cache_pj, pos_mm: [0, 0], size_mm: [15.2, 1.1]}
      # The die has 40 CUs, of which 38 are enabled.
      cu: {template: cu, grid: [9, 4], pos_mm: [-6.975, 1.6 * $side], pitch_mm: [1.55, 1.5 * $side]}
      cu36: {template: cu, pos_mm: [6.975, 1.6 * $side]}
      cu37: {template: cu, pos_mm: [6.975, 3.1 * $side]}
    links:
      - {src: cu*.pe_dma, dst: l2, bw_gbs: $cu_bw, latency_ns: $xbar_latency, distance_mm: 5}

  # A base die. Its compute dies really lie on top of the rest, and are drawn beside it.
  iod:
    params: {side: 1}  # the stacks are on this side
    nodes:
      xcd: {template: xcd, count: 2, with: {side: -$side}, pos_mm: [-9.4, -3.4 * $side], pitch_mm: [18.8, 0]}
      fabric: {kind: router, pj_per_bit: 0, pos_mm: [0, 0], size_mm: [34, 1.3]}
      infinity_cache:
        {kind: sram, transit: true, count: 2, overhead_ns: $cache_access, bw_gbs: $cache_bw / 8,
         capacity_bytes: $cache_size / 8, pj_per_bit: $cache_pj,
         pos_mm: [-9.4, 2.4 * $side], pitch_mm: [18.8, 0], size_mm: [15.2, 1.8]}
    links:
      - {src: xcd*.l2, dst: fabric, bw_gbs: $xcd_bw, latency_ns: $xcd_latency, pj_per_bit: $bond_pj}
      - {src: infinity_cache*, dst: fabric, distance_mm: 6}

# The 2×2 grid of base dies is assumed.
nodes:
  iod: {template: iod, grid: [2, 2], with: {side: 2 * $y - 1}, pos_mm: [-20, -13.6], pitch_mm: [40, 27.2]}
  hbm:
    {kind: hbm, grid: [4, 2], overhead_ns: $hbm_access, bw_gbs: $hbm_bw * $hbm_efficiency / 8,
     capacity_bytes: $hbm_size / 8, pj_per_bit: $hbm_pj,
     pos_mm: [-30, -23.5], pitch_mm: [20, 47], size_mm: [13, 5]}
  front_end: {kind: m_cpu, pj_per_bit: 0, overhead_ns: $launch_overhead, pos_mm: [-46, -13.6], size_mm: [10, 3.4]}
  pcie: {kind: pcie_ep, pj_per_bit: 0, pos_mm: [-46, -20], size_mm: [10, 3.4]}

links:
  - &d2d
    {connect: mesh, among: iod*.fabric, axis: x, bw_gbs: $d2d_x_bw, latency_ns: $d2d_latency, distance_mm: 20,
     pj_per_bit: $d2d_pj + 20 * $wire_pj_per_mm}
  - {<<: *d2d, axis: y, bw_gbs: $d2d_y_bw}
  - {connect: pairs, src: iod*.infinity_cache*, dst: hbm*, distance_mm: 6}
  - {src: front_end, dst: iod0.fabric, distance_mm: 10}
  - {src: pcie, dst: front_end, bw_gbs: $pcie_bw, copy_efficiency: $pcie_efficiency, pj_per_bit: $pcie_pj}
