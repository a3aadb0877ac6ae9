format: 1
description: A write to a neighbour on each network, a row of workers reading one DRAM tile, and a multicast of the result
topology: blackhole
transactions:
  # Each torus is one-way, so the tile to the right is 1 hop away on noc0, and 16 on noc1.
  - {id: short_way, src: x1y2, dst: x2y2, nbytes: 8 KiB, network: noc0}
  - {id: long_way, src: x1y2, dst: x2y2, nbytes: 8 KiB, network: noc1, after: [short_way]}

  # Seven readers share the DRAM tile's port, four at a time.
  - id: load
    generate: burst
    type: dma_read
    src: x0y5.dram
    dst: "x[1-7]y7.core"
    nbytes: 16 KiB
    network: noc0
    after: [long_way]

  - {id: share, type: multicast, src: x7y7, dst: "x1[0-6]y[7-9].core", nbytes: 16 KiB, network: noc0, after: [load]}
  - {id: store, src: x1y7, dst: x9y4, nbytes: 32 KiB, network: noc1, after: [load]}
