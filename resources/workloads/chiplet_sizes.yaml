format: 1
description: DMAs from 64 B, bound by latency, to 16 MiB, bound by bandwidth
topology: chiplet
transactions:
  - {id: size, generate: size_sweep, src: sip0.cube0.pe0.pe_dma, dst: sip1.cube15.hbm0, nbytes: 64 B, max_bytes: 16 MiB}
