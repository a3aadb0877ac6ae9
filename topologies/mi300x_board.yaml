format: 1
name: mi300x_board
description: Eight AMD MI300X GPUs, each with a direct xGMI link to every other, under two CPUs

# Each figure is sourced, fitted to a measurement, or assumed. The manual's page on bundled machines lists the sources.
params:
  xgmi_bw: 64 GB/s       # sourced: AMD, one link each way
  xgmi_efficiency: 0.75  # sourced: AMD gives about 48 GB/s as usable, by copies and collectives alike
  xgmi_latency: 2 us     # assumed: a whole send between two GPUs
  pcie_bw: 64 GB/s       # sourced: PCIe 5.0 x16, each way
  pcie_efficiency: 0.86  # fitted: to the 55 GB/s in ml-engineering
  pcie_latency: 2 us     # assumed: a whole send between a GPU and its CPU
  socket_bw: 128 GB/s    # assumed: servers differ
  xgmi_pj: 5             # assumed: an estimate for each bit, typical of long-reach SerDes
  pcie_pj: 5             # assumed: an estimate for each bit, typical of long-reach SerDes

# The GPUs are drawn in a ring, so that every link can be seen. The board has them in two rows of four.
nodes:
  gpu0: &gpu {kind: gpu, pj_per_bit: 0, die: mi300x, pos_mm: [-130, -125], size_mm: [78, 44]}
  gpu1: {<<: *gpu, pos_mm: [-290, -52]}
  gpu2: {<<: *gpu, pos_mm: [-290, 52]}
  gpu3: {<<: *gpu, pos_mm: [-130, 125]}
  gpu4: {<<: *gpu, pos_mm: [130, -125]}
  gpu5: {<<: *gpu, pos_mm: [290, -52]}
  gpu6: {<<: *gpu, pos_mm: [290, 52]}
  gpu7: {<<: *gpu, pos_mm: [130, 125]}
  cpu0: &cpu {kind: cpu, pj_per_bit: 0, transit: true, pos_mm: [-430, 0], size_mm: [64, 320]}
  cpu1: {<<: *cpu, pos_mm: [430, 0]}

links:
  - {connect: full, among: gpu*, bw_gbs: $xgmi_bw * $xgmi_efficiency, latency_ns: $xgmi_latency, pj_per_bit: $xgmi_pj}
  - &pcie
    {src: "gpu[0-3]", dst: cpu0, bw_gbs: $pcie_bw, copy_efficiency: $pcie_efficiency, latency_ns: $pcie_latency,
     pj_per_bit: $pcie_pj}
  - {<<: *pcie, src: "gpu[4-7]", dst: cpu1}
  - {src: cpu0, dst: cpu1, bw_gbs: $socket_bw}
