# NVIDIA H100 SXM: 8 GPUs a node on NVLink 4, 400 Gb/s a GPU between nodes
#
# The figures are NVIDIA's, as published in aiconfigurator-core 0.12.0 (Apache-2.0; see NOTICE).
# The die and the copy efficiencies are aisim's own keys.
# Units are SI: bytes, seconds, FLOP/s, watts. Link bandwidths are for one GPU in one direction.
# "Empirical" marks a rule of thumb, and "illustrative" a typical set-up; neither is a specification.

data_dir: data/h100_sxm

gpu:
  mem_bw: 3_350_000_000_000                     # 3.35 TB/s of HBM3
  mem_bw_empirical_scaling_factor: 0.8          # empirical: the share of mem_bw that a kernel reaches
  mem_empirical_constant_latency: 3.0e-6        # empirical: the fixed cost of a kernel
  mem_capacity: 85_899_345_920                  # 80 GiB
  bfloat16_tc_flops: 989_000_000_000_000        # 989 TFLOPS, dense
  int8_tc_flops: 1_978_000_000_000_000          # 1,978 TOPS, dense
  fp8_tc_flops: 1_978_000_000_000_000           # 1,978 TFLOPS, dense
  power: 700
  sm_version: 90
  die: h100_die

node:
  num_gpus_per_node: 8
  intra_node_bw: 450_000_000_000                # NVLink
  inter_node_bw: 50_000_000_000                 # one 400 Gb/s NIC for each GPU; illustrative, as clusters differ
  pcie_bw: 64_000_000_000                       # PCIe 5.0 x16
  p2p_latency: 1.0e-5                           # empirical: the fixed cost of a send between GPUs
  intra_node_copy_efficiency: 0.847             # fitted: a peer copy reaches 376 GB/s in stas00/ml-engineering
  pcie_copy_efficiency: 0.86                    # fitted: a copy from the host reaches 55 GB/s there

misc:
  nccl_mem:                                     # empirical: communication buffers, by group size
    1: 0
    2: 358_612_992
    4: 411_041_792
    8: 411_041_792
  other_mem: 3_758_096_384                      # empirical: 3.5 GiB kept back for the runtime
  nccl_version: "2.27.3"
