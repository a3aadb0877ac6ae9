format: 1
description: A write to a neighbour on each network, four workers reading one DRAM tile, and a multicast of the result
topology: wormhole
transactions:
  # Each torus is one-way, so the tile to the right is 1 hop away on noc0, and 9 on noc1.
  # These writes are posted, because an acknowledgement would go the rest of the way round.
  - {id: short_way, src: x1y1, dst: x2y1, nbytes: 4 KiB, network: noc0, posted: true}
  - {id: long_way, src: x1y1, dst: x2y1, nbytes: 4 KiB, network: noc1, posted: true, after: [short_way]}

  # Three reads share the DRAM tile's port to noc0. The fourth has the port to noc1 to itself.
  - {id: load0, type: dma_read, src: x0y5, dst: x1y7, nbytes: 16 KiB, network: noc0, after: [long_way]}
  - {id: load1, type: dma_read, src: x0y5, dst: x2y8, nbytes: 16 KiB, network: noc0, after: [long_way]}
  - {id: load2, type: dma_read, src: x0y5, dst: x3y9, nbytes: 16 KiB, network: noc0, after: [long_way]}
  - {id: load3, type: dma_read, src: x0y5, dst: x8y2, nbytes: 16 KiB, network: noc1, after: [long_way]}
  - {id: loaded, type: barrier, after: [load0, load1, load2, load3]}

  - {id: share, type: multicast, src: x3y9, dst: "x[6-9]y[7-9].core", nbytes: 8 KiB, network: noc0, after: [loaded]}
  - {id: store, src: x8y2, dst: x5y3, nbytes: 16 KiB, network: noc1, after: [loaded]}
