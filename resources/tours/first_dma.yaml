format: 1
name: A first DMA
description: One transfer takes its formula; two share a link
steps:
  - open: [five_node]
    panel: timeline
    do: [clear]
    say: Two DMA engines reach two memories through one router. Nothing is running yet.
  - inject: [{id: first, src: dma0, dst: hbm, nbytes: 64 KiB}]
    panel: formula
    say: "We send 64 KiB. Its time is wire, plus overheads, plus bytes over the narrowest bandwidth. {why}"
  - inject: [{id: second, src: dma1, dst: hbm, nbytes: 64 KiB}]
    panel: timeline
    say: "Now the other engine sends at the same moment. {why}"
  - do: [deselect, play]
    say: Watch them. Heads travel first, and then both payloads drain at half the rate. Click any two nodes to add your own.
