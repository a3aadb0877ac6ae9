format: 1
description: On any system, each collective in turn, and then an all-reduce that shares its links with other writes
topology: h100_sxm
transactions:
  - {id: all_reduce, type: all_reduce, nbytes: 64 MiB}
  - {id: reduce_scatter, type: reduce_scatter, nbytes: 64 MiB, after: [all_reduce]}
  - {id: all_gather, type: all_gather, nbytes: 64 MiB, after: [reduce_scatter]}
  - {id: alltoall, type: alltoall, nbytes: 64 MiB, after: [all_gather]}
  - {id: broadcast, type: broadcast, nbytes: 64 MiB, after: [alltoall]}
  - {id: disturbed, type: all_reduce, nbytes: 64 MiB, after: [broadcast]}
  - {id: writes, generate: uniform, src: "*.gpu*", dst: "*node0.gpu0", nbytes: 16 MiB, count: 4, after: [broadcast]}
