format: 1
description: Every GPU writes across the core. Single hashed flows collide, but eight smaller flows spread out
topology: fat_tree
transactions:
  - {id: one_flow, generate: neighbour, shift: 8, src: pod*.gpu*, dst: pod*.gpu*, nbytes: 8 MiB}
  - {id: eight_flows, generate: neighbour, shift: 8, src: pod*.gpu*, dst: pod*.gpu*, nbytes: 1 MiB, count: 8,
     after: [one_flow]}
