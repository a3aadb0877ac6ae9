# The system that these tables were measured on. For other figures, aisim scales their times.
data_dir: .
gpu: {mem_bw: 2039000000000.0, mem_bw_empirical_scaling_factor: 0.8, mem_empirical_constant_latency: 3.0e-06, mem_capacity: 85899345920, bfloat16_tc_flops: 312000000000000.0, int8_tc_flops: 624000000000000.0, power: 400.0, sm_version: 80}
node: {num_gpus_per_node: 8, intra_node_bw: 300000000000.0, inter_node_bw: 25000000000.0, pcie_bw: 32000000000.0, p2p_latency: 1.0e-05}
