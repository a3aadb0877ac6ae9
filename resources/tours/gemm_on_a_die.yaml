format: 1
name: A GEMM on a die
description: Halve the L2, narrow the die-to-die links, and see what a GEMM does
steps:
  - open: [mi300x]
    do: [clear]
    say: An MI300X has 304 compute units on eight dies. These stand on four base dies, which die-to-die links join.
  - inject:
      - id: gemm
        type: kernel_launch
        operator: {op: gemm, m: 8192, n: 8192, k: 8192}
        mapping: {tile_m: 128, tile_n: 128}
    panel: roofline
    say: "A GEMM in tiles of 128 × 128 takes {makespan}. Each bar is the time that one level needs, and compute's is the longest."
  - do: [keep-run]
    say: This run is now the baseline. Grey bars and dashed roofs will keep its figures beside the new ones.
  - set: ["params:l2_size=2 MiB"]
    say: "With half the L2, fewer loads hit, and a little more comes from the Infinity Cache. Compute hides it, so the GEMM still takes {makespan}."
  - set: ["params:d2d_x_bw=150 GB/s"]
    say: "Narrow die-to-die links lower the roof of the Infinity Cache behind them, and the GEMM now sits on that roof. {why}"
  - set: ["workload:gemm:mapping=auto"]
    say: "With mapping: auto, aisim chooses larger tiles, which move fewer bytes across those links. The GEMM takes {makespan}."
