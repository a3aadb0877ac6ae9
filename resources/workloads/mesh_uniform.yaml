format: 1
description: Uniform random traffic, which loads the middle links first
topology: mesh
transactions:
  - {id: uniform, generate: uniform, src: tile*.pe_dma, dst: tile*.sram, nbytes: 16 KiB, count: 500, gap_ns: 40,
     arrivals: poisson}
