format: 1
transactions:
  - {id: a, type: dma, src: s0.dma, dst: m, nbytes: 10 kB}
  - {id: b, generate: burst, src: s1.dma, dst: m, nbytes: 10000}
  - {id: c, type: dma_read, src: m, dst: s0.dma, nbytes: 10 kB, after: [a, b]}
