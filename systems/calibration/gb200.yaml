format: 1
description: gb200, fitted to nccl_perf.parquet by aisim calibrate
collectives:
- {type: all_reduce, ranks: 2, algorithm: ring, steps: 2, usable_bw_gbs: 4.337, step_latency_ns: 5187, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_reduce, ranks: 2, algorithm: ring, steps: 2, usable_bw_gbs: 262.3, step_latency_ns: 5491, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_reduce, ranks: 2, algorithm: ring, steps: 2, usable_bw_gbs: 549.8, step_latency_ns: 11460, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_reduce, ranks: 4, algorithm: ring, steps: 6, usable_bw_gbs: 368.8, step_latency_ns: 2732, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_reduce, ranks: 4, algorithm: ring, steps: 6, usable_bw_gbs: 639.8, step_latency_ns: 3873, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_gather, ranks: 2, algorithm: ring, steps: 1, usable_bw_gbs: 4.736, step_latency_ns: 8766, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_gather, ranks: 2, algorithm: ring, steps: 1, usable_bw_gbs: 179.2, step_latency_ns: 9841, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_gather, ranks: 2, algorithm: ring, steps: 1, usable_bw_gbs: 457.7, step_latency_ns: 20550, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_gather, ranks: 4, algorithm: ring, steps: 3, usable_bw_gbs: 14.25, step_latency_ns: 3865, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_gather, ranks: 4, algorithm: ring, steps: 3, usable_bw_gbs: 292.5, step_latency_ns: 4223, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: all_gather, ranks: 4, algorithm: ring, steps: 3, usable_bw_gbs: 585.7, step_latency_ns: 6966, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: reduce_scatter, ranks: 2, algorithm: ring, steps: 1, usable_bw_gbs: 10.78, step_latency_ns: 8952, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: reduce_scatter, ranks: 2, algorithm: ring, steps: 1, usable_bw_gbs: 201.2, step_latency_ns: 9852, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: reduce_scatter, ranks: 2, algorithm: ring, steps: 1, usable_bw_gbs: 417.4, step_latency_ns: 19230, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: reduce_scatter, ranks: 4, algorithm: ring, steps: 3, usable_bw_gbs: 17.03, step_latency_ns: 3904, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: reduce_scatter, ranks: 4, algorithm: ring, steps: 3, usable_bw_gbs: 338.9, step_latency_ns: 4221, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: reduce_scatter, ranks: 4, algorithm: ring, steps: 3, usable_bw_gbs: 561.5, step_latency_ns: 5978, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: alltoall, ranks: 2, algorithm: direct, steps: 1, usable_bw_gbs: 7.006, step_latency_ns: 9749, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: alltoall, ranks: 2, algorithm: direct, steps: 1, usable_bw_gbs: 312.2, step_latency_ns: 15700, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: alltoall, ranks: 2, algorithm: direct, steps: 1, usable_bw_gbs: 358.1, step_latency_ns: 29470, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: alltoall, ranks: 4, algorithm: direct, steps: 1, usable_bw_gbs: 19.28, step_latency_ns: 10520, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: alltoall, ranks: 4, algorithm: direct, steps: 1, usable_bw_gbs: 446.2, step_latency_ns: 16100, route_bw_gbs: 900, route_latency_ns: 10000}
- {type: alltoall, ranks: 4, algorithm: direct, steps: 1, usable_bw_gbs: 524.1, step_latency_ns: 26680, route_bw_gbs: 900, route_latency_ns: 10000}
