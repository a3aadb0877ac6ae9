format: 1
name: tpu_v5p_die
description: One Google TPU v5p chip, two TensorCores that share 6 HBM stacks

# Each figure is sourced or assumed, and none is measured. The manual's page on bundled machines lists the sources.
params:
  core_flops: 229.5 TFLOPS  # sourced: the scaling book's 459 TFLOPS of bf16, over two TensorCores
  compute_efficiency: 0.8   # assumed: no GEMM measurements are bundled for this chip
  tile_overhead: 0 ns       # assumed: no GEMM measurements are bundled for this chip
  launch_overhead: 1 us     # assumed: no GEMM measurements are bundled for this chip
  accumulator_size: 4 MiB   # assumed: the room for one tile's results

  vmem_size: 64 MiB         # assumed: on each TensorCore
  vmem_bw: 30800 GB/s       # assumed: on each TensorCore
  vmem_latency: 20 ns       # assumed: no figure is published

  hbm_size: 96 GiB          # sourced: the scaling book, all stacks
  hbm_bw: 2800 GB/s         # sourced: the scaling book, the peak of all stacks
  hbm_efficiency: 0.9       # assumed: as on GPUs
  hbm_access: 500 ns        # assumed: no figure is published
  stripe_size: 4 KiB        # assumed: no figure is published
  pcie_bw: 16 GB/s          # assumed: each way

  flop_pj: 0.5              # assumed: an estimate
  vmem_pj: 0.3              # assumed: an estimate for each bit
  wire_pj_per_mm: 0.04      # assumed: an estimate for each bit; Dally et al. give 0.1 at 14 nm
  hbm_pj: 3.97              # assumed: an estimate for each bit; O'Connor et al. give this for HBM2
  pcie_pj: 5                # assumed: an estimate for each bit, typical of long-reach SerDes

# A part whose pj_per_bit is 0 is counted in the estimate for the wires.
system: {pj_per_bit_mm: $wire_pj_per_mm}

memories:
  vram: {among: hbm*, stripe_bytes: $stripe_size}

templates:
  core:
    params: {side: 1}  # the core lies on this side of the fabric
    nodes:
      pe_compute:
        kind: pe_compute
        note: four matrix units
        bfloat16_tc_flops: $core_flops
        int8_tc_flops: $core_flops * 2
        compute_efficiency: $compute_efficiency
        overhead_ns: $tile_overhead
        capacity_bytes: $accumulator_size
        pj_per_flop: $flop_pj
        pos_mm: [0, 6.8 * $side]
        size_mm: [22, 4.4]
      vmem:
        {kind: sram, overhead_ns: $vmem_latency, bw_gbs: $vmem_bw, capacity_bytes: $vmem_size, pj_per_bit: $vmem_pj,
         pos_mm: [0, 2.6 * $side], size_mm: [22, 2.4]}
      pe_dma: {kind: pe_dma, pj_per_bit: 0, pos_mm: [0, 0], size_mm: [22, 1.4]}
    links:
      - {src: vmem, dst: [pe_dma, pe_compute], pj_per_bit: 0}

nodes:
  core: {template: core, count: 2, with: {side: 2 * $i - 1}, pos_mm: [0, -4], pitch_mm: [0, 8]}
  fabric: {kind: router, pj_per_bit: 0, pos_mm: [0, 0], size_mm: [30, 1.8]}
  hbm:
    {kind: hbm, grid: [2, 3], overhead_ns: $hbm_access, bw_gbs: $hbm_bw * $hbm_efficiency / 6,
     capacity_bytes: $hbm_size / 6, pj_per_bit: $hbm_pj, pos_mm: [-23, -9.5], pitch_mm: [46, 9.5], size_mm: [8, 8.4]}
  front_end: {kind: m_cpu, pj_per_bit: 0, overhead_ns: $launch_overhead, pos_mm: [-10, -17], size_mm: [10, 1.8]}
  pcie: {kind: pcie_ep, pj_per_bit: 0, pos_mm: [6, -17], size_mm: [10, 1.8]}

links:
  - {src: [core*.pe_dma, hbm*], dst: fabric, distance_mm: 10}
  - {src: front_end, dst: fabric, distance_mm: 16}
  - {src: pcie, dst: front_end, bw_gbs: $pcie_bw, pj_per_bit: $pcie_pj}
