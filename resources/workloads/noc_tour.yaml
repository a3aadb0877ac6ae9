format: 1
description: A burst to one tile, whose back-pressure delays traffic that only passes by
topology: noc
transactions:
  - {id: background, generate: uniform, src: tile*.core, dst: tile*.core, nbytes: 64, count: 1000, gap_ns: 0.7,
     arrivals: poisson}
  - {id: burst, generate: uniform, src: tile*.core, dst: tile14.core, nbytes: 64, count: 90, at_ns: 100, gap_ns: 1,
     arrivals: poisson, seed: 7}
