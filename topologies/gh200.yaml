format: 1
name: gh200
description: NVIDIA GH200, a Hopper GPU with 6 HBM3 stacks, joined to a Grace CPU and its memory by NVLink-C2C

# Each figure is sourced, fitted to a measurement, or assumed. The manual's page on bundled machines lists the sources.
params:
  sm_flops: 7.4924 TFLOPS    # assumed: as on H100 SXM, which has the same die and clock
  compute_efficiency: 0.86   # assumed: as fitted on h100_die
  tile_overhead: 1200 ns     # assumed: as fitted on h100_die
  launch_overhead: 1050 ns   # assumed: as fitted on h100_die
  softmax_rate: 14           # assumed: as fitted on h100_die
  accumulator_size: 160 KiB  # assumed: the part of an SM's 256 KiB of registers that can hold results

  l1_size: 228 KiB           # sourced: NVIDIA, the most shared memory in an SM
  l1_bw: 253 GB/s            # assumed: 128 B in each cycle, at 1980 MHz
  l1_latency: 16 ns          # fitted: to gpu-benches
  sm_bw: 127 GB/s            # assumed: 64 B in each cycle between an SM and L2
  bytes_in_flight: 38 KiB    # assumed: as fitted on h100_die

  l2_size: 50 MiB            # assumed: as on H100 SXM, both halves
  l2_bw: 10300 GB/s          # fitted: to gpu-benches on H200, both halves
  xbar_latency: 66 ns        # fitted: so that a near L2 hit takes the 142 ns of gpu-benches
  l2_access: 10 ns           # assumed: the time in one half of L2
  l2_link_latency: 39 ns     # fitted: so that the far half adds the 98 ns of Luo et al. on H800
  l2_link_bw: 2575 GB/s      # assumed: half of one half's bandwidth, each way; no figure is published

  hbm_size: 96 GiB           # sourced: NVIDIA, all stacks
  hbm_bw: 4000 GB/s          # assumed: the peak of all stacks
  hbm_efficiency: 0.986      # fitted: to the streaming write of gpu-benches
  hbm_read_efficiency: 0.69  # fitted: to the streaming read of gpu-benches; a tuned kernel may read faster
  hbm_access: 145 ns         # fitted: so that the mean load takes the 346 ns of gpu-benches
  stripe_size: 4 KiB         # assumed: the real address hash is not published

  c2c_bw: 450 GB/s           # sourced: NVIDIA, each way
  c2c_latency: 232 ns        # fitted: so that a load from the CPU's memory takes the 773 ns of nvbandwidth
  lpddr_size: 512 GiB        # sourced: NVIDIA, the largest
  lpddr_bw: 546 GB/s         # sourced: NVIDIA, the peak
  lpddr_efficiency: 0.68     # fitted: to the 370 GB/s of nvbandwidth from the CPU to the GPU
  lpddr_access: 100 ns       # assumed: typical of DRAM

  flop_pj: 0.5               # assumed: an estimate, 70% of 700 W at the peak rate
  l1_pj: 0.1                 # assumed: an estimate for each bit
  l2_pj: 0.3                 # assumed: an estimate for each bit
  wire_pj_per_mm: 0.04       # assumed: an estimate for each bit; Dally et al. give 0.1 at 14 nm
  hbm_pj: 3.75               # assumed: an estimate for each bit; O'Connor et al. give 3.97 for HBM2
  c2c_pj: 1.3                # sourced: NVIDIA, for each bit
  lpddr_pj: 5                # assumed: an estimate for each bit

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
        fp8_tc_flops: $sm_flops * 2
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
  gpc0: {template: gpc, with: {tpcs: 9, side: -1}, pos_mm: [-12, -3.4]}
  gpc1: {template: gpc, with: {tpcs: 8, side: -1}, pos_mm: [-4, -3.4]}
  gpc2: {template: gpc, with: {tpcs: 8, side: 1}, pos_mm: [-12, 4.2]}
  gpc3: {template: gpc, with: {tpcs: 8, side: 1}, pos_mm: [-4, 4.2]}
  gpc4: {template: gpc, with: {tpcs: 8, side: -1}, pos_mm: [4, -3.4]}
  gpc5: {template: gpc, with: {tpcs: 9, side: -1}, pos_mm: [12, -3.4]}
  gpc6: {template: gpc, with: {tpcs: 8, side: 1}, pos_mm: [4, 4.2]}
  gpc7: {template: gpc, with: {tpcs: 8, side: 1}, pos_mm: [12, 4.2]}
  l2_0: &l2
    {kind: sram, transit: true, overhead_ns: $l2_access, bw_gbs: $l2_bw / 2, capacity_bytes: $l2_size / 2,
     pj_per_bit: $l2_pj, pos_mm: [-8, 0], size_mm: [14, 3.6]}
  l2_1: {<<: *l2, pos_mm: [8, 0]}
  hbm0: &stack
    kind: hbm
    overhead_ns: $hbm_access
    bw_gbs: $hbm_bw * $hbm_efficiency / 6
    capacity_bytes: $hbm_size / 6
    pj_per_bit: $hbm_pj
    pos_mm: [-22.5, -10]
    size_mm: [8, 9]
  hbm1: {<<: *stack, pos_mm: [-22.5, 0]}
  hbm2: {<<: *stack, pos_mm: [-22.5, 10]}
  hbm3: {<<: *stack, pos_mm: [22.5, -10]}
  hbm4: {<<: *stack, pos_mm: [22.5, 0]}
  hbm5: {<<: *stack, pos_mm: [22.5, 10]}
  front_end: {kind: m_cpu, pj_per_bit: 0, overhead_ns: $launch_overhead, pos_mm: [-8, -17], size_mm: [14, 1.6]}
  c2c: {kind: bridge, pj_per_bit: 0, pos_mm: [8, -17], size_mm: [14, 1.6]}
  cpu_fabric: {kind: router, pj_per_bit: 0, pos_mm: [48, -17], size_mm: [32, 1.6]}
  grace: {kind: cpu, pj_per_bit: 0, note: 72 Arm cores, pos_mm: [43, 0], size_mm: [22, 26]}
  host: {kind: pcie_ep, pj_per_bit: 0, note: where the host's commands start, pos_mm: [43, -21], size_mm: [14, 1.6]}
  lpddr:
    {kind: block, note: the CPU's LPDDR5X memory, overhead_ns: $lpddr_access, bw_gbs: $lpddr_bw * $lpddr_efficiency,
     capacity_bytes: $lpddr_size, pj_per_bit: $lpddr_pj, pos_mm: [60, 0], size_mm: [8, 26]}

# A load pays twice for each link and each half of L2 that it passes: once out and once back.
links:
  - &to_l2 {src: "gpc[0-3].xbar", dst: l2_0, latency_ns: $xbar_latency, distance_mm: 5}
  - {<<: *to_l2, src: "gpc[4-7].xbar", dst: l2_1}
  - {src: l2_0, dst: l2_1, bw_gbs: $l2_link_bw, latency_ns: $l2_link_latency, distance_mm: 16}
  - &to_stacks {src: l2_0, dst: "hbm[0-2]", directed: true, distance_mm: 12}
  - {<<: *to_stacks, src: l2_1, dst: "hbm[3-5]"}
  # A stream of reads falls well short of what the stacks sustain, so the way back has a limit of its own.
  - &from_stacks {<<: *to_stacks, src: "hbm[0-2]", dst: l2_0, bw_gbs: $hbm_bw * $hbm_read_efficiency / 6}
  - {<<: *from_stacks, src: "hbm[3-5]", dst: l2_1}
  - {src: front_end, dst: l2_0, distance_mm: 16}
  - {src: c2c, dst: l2_1, distance_mm: 16}
  - {src: cpu_fabric, dst: c2c, bw_gbs: $c2c_bw, latency_ns: $c2c_latency, pj_per_bit: $c2c_pj}
  - {src: cpu_fabric, dst: [grace, host, lpddr], distance_mm: 10}
