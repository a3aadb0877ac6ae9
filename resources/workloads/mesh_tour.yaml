format: 1
description: A transpose, which crowds the links at both ends of the mesh's diagonal
topology: mesh
transactions:
  - {id: transpose, generate: transpose, src: tile*.pe_dma, dst: tile*.sram, nbytes: 32 KiB, count: 2, gap_ns: 20}
