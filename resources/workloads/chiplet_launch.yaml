format: 1
description: One GEMM on all 256 PEs of both packages
topology: chiplet
transactions:
  - id: gemm
    type: kernel_launch
    operator: {op: gemm, quant: bfloat16, m: 256, n: 4096, k: 1024}
    args:
      - {name: x, shards: [{pe: "*", nbytes: 512 KiB, memory: sram}]}
      - {name: w, shards: [{pe: "*", nbytes: 32 KiB}]}
      - {name: y, access: write, shards: [{pe: "*", nbytes: 8 KiB}]}
