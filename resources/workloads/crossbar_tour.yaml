format: 1
description: A transpose, which a crossbar carries at full rate, and then four writes that meet at one tile
topology: crossbar
transactions:
  - {id: transpose, generate: transpose, src: tile*.pe_dma, dst: tile*.sram, nbytes: 32 KiB}
  - {id: gather, generate: burst, src: "tile[1-4].pe_dma", dst: tile0.sram, nbytes: 32 KiB, after: [transpose]}
