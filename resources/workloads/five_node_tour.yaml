format: 1
description: One transfer alone, two that share a link, and two that share a channel
topology: five_node
transactions:
  # On an idle chip, a transfer takes its formula: 7 ns of wire, 23 ns of overhead and 100 ns of drain.
  - {id: alone, type: dma, src: dma0, dst: hbm, nbytes: 10 kB}
  # These two queue for the HBM's one slot, and then share the link to it.
  - {id: shared_a, type: dma, src: dma0, dst: hbm, nbytes: 10 kB, at_ns: 200}
  - {id: shared_b, type: dma, src: dma1, dst: hbm, nbytes: 10 kB, at_ns: 200}
  # `small` goes to an idle memory, but waits for the DMA channel that `large` holds.
  - {id: large, type: dma, src: dma0, dst: hbm, nbytes: 20 kB, at_ns: 500}
  - {id: small, type: dma, src: dma0, dst: sram, nbytes: 1 kB, at_ns: 500}
