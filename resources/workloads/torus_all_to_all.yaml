format: 1
description: The tiles of one row each write to every tile
topology: torus
transactions:
  - {id: exchange, generate: all_to_all, src: "tile[0-5].pe_dma", dst: tile*.sram, nbytes: 8 KiB}
