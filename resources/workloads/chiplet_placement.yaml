format: 1
description: The same kernel with its weights in its own cube, across the package, and in the other package
topology: chiplet
transactions:
  - id: local
    type: kernel_launch
    operator: {op: gemm, quant: bfloat16, m: 64, n: 1024, k: 512}
    args:
      - {name: w, shards: [{pe: sip0.cube0.pe*, nbytes: 128 KiB, memory: sip0.cube0.hbm0}]}
      - {name: y, access: write, shards: [{pe: sip0.cube0.pe*, nbytes: 16 KiB}]}
  - id: across
    type: kernel_launch
    after: [local]
    operator: {op: gemm, quant: bfloat16, m: 64, n: 1024, k: 512}
    args:
      - {name: w, shards: [{pe: sip0.cube0.pe*, nbytes: 128 KiB, memory: sip0.cube15.hbm0}]}
      - {name: y, access: write, shards: [{pe: sip0.cube0.pe*, nbytes: 16 KiB}]}
  - id: remote
    type: kernel_launch
    after: [across]
    operator: {op: gemm, quant: bfloat16, m: 64, n: 1024, k: 512}
    args:
      - {name: w, shards: [{pe: sip0.cube0.pe*, nbytes: 128 KiB, memory: sip1.cube15.hbm0}]}
      - {name: y, access: write, shards: [{pe: sip0.cube0.pe*, nbytes: 16 KiB}]}
