# NVIDIA GB200 NVL72: 4 GPUs a node, 72 in one NVLink rack
#
# The figures are NVIDIA's, as published in aiconfigurator-core 0.12.0 (Apache-2.0; see NOTICE).
# Units are SI: bytes, seconds, FLOP/s, watts. Link bandwidths are for one GPU in one direction.
# "Empirical" marks a rule of thumb, and "illustrative" a typical set-up; neither is a specification.

data_dir: data/gb200

gpu:
  mem_bw: 8_000_000_000_000                     # 8 TB/s of HBM3e
  mem_bw_empirical_scaling_factor: 0.8          # empirical: the share of mem_bw that a kernel reaches
  mem_empirical_constant_latency: 3.0e-6        # empirical: the fixed cost of a kernel
  mem_capacity: 198_674_743_296                 # 189,471 MiB
  bfloat16_tc_flops: 2_500_000_000_000_000      # 2,500 TFLOPS, dense
  int8_tc_flops: 5_000_000_000_000_000          # 5,000 TOPS, dense
  fp8_tc_flops: 5_000_000_000_000_000           # 5,000 TFLOPS, dense
  fp4_tc_flops: 10_000_000_000_000_000          # 10,000 TFLOPS, dense
  power: 1200
  sm_version: 100

node:
  num_gpus_per_node: 4
  num_gpus_per_rack: 72
  intra_node_bw: 900_000_000_000                # NVLink
  inter_node_bw: 900_000_000_000                # NVLink reaches the whole rack
  inter_rack_bw: 50_000_000_000                 # one 400 Gb/s NIC for each GPU, as in its successor, aisimulate
  pcie_bw: 64_000_000_000                       # PCIe 5.0 x16
  p2p_latency: 1.0e-5                           # empirical: the fixed cost of a send between GPUs

misc:
  nccl_mem:                                     # empirical: communication buffers, by group size
    1: 0
    2: 358_612_992
    4: 411_041_792
    8: 411_041_792
  other_mem: 3_758_096_384                      # empirical: 3.5 GiB kept back for the runtime
  nccl_version: "2.23"
