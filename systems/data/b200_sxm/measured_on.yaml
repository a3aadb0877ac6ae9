# The system that these tables were measured on. For other figures, aisim scales their times.
data_dir: .
gpu: {mem_bw: 7700000000000.0, mem_bw_empirical_scaling_factor: 0.8, mem_empirical_constant_latency: 3.0e-06, mem_capacity: 193273528320, bfloat16_tc_flops: 2250000000000000.0, int8_tc_flops: 4500000000000000.0, fp8_tc_flops: 4500000000000000.0, fp4_tc_flops: 9000000000000000.0, power: 1000.0, sm_version: 100}
node: {num_gpus_per_node: 8, intra_node_bw: 900000000000.0, inter_node_bw: 50000000000.0, pcie_bw: 128000000000.0, p2p_latency: 1.0e-05}
