format: 1
description: Every tile writes to the next, which is free of contention, and then to the one opposite
topology: ring
transactions:
  - {id: near, generate: neighbour, src: tile*.pe_dma, dst: tile*.sram, nbytes: 32 KiB}
  - {id: far, generate: neighbour, shift: 18, src: tile*.pe_dma, dst: tile*.sram, nbytes: 32 KiB, after: [near]}
