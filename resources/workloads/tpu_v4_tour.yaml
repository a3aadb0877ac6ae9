format: 1
description: A copy to a neighbour, a gather to one chip, and then an all-reduce over the slice
topology: tpu_v4
transactions:
  - {id: one_hop, src: row0.chip0, dst: row0.chip1, nbytes: 4 MiB}
  - {id: gather, generate: burst, src: row*.chip0, dst: row0.chip0, nbytes: 1 MiB, after: [one_hop]}
  - {id: gradients, type: all_reduce, nbytes: 16 MiB, after: [gather]}
