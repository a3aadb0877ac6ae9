format: 1
description: h100_sxm, fitted to nccl_perf.parquet by aisim calibrate
collectives:
- {type: all_reduce, ranks: 2, algorithm: ring, steps: 2, usable_bw_gbs: 136.7, step_latency_ns: 3326, route_bw_gbs: 450, route_latency_ns: 10000}
