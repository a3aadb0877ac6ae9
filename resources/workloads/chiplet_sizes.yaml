format: 1
description: A DMA from 64 B to 16 MiB, from bound by latency to bound by bandwidth
topology: chiplet
transactions:
  - {id: size, generate: size_sweep, src: sip0.cube0.pe0.pe_dma, dst: sip1.cube15.hbm0, nbytes: 64 B, max_bytes: 16 MiB}
