format: 1
description: Every tile writes to the next, and then to the one half way round
topology: torus
transactions:
  - {id: near, generate: neighbour, src: tile*.pe_dma, dst: tile*.sram, nbytes: 32 KiB}
  - {id: far, generate: neighbour, shift: 18, src: tile*.pe_dma, dst: tile*.sram, nbytes: 32 KiB, after: [near]}
