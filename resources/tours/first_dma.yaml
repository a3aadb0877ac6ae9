format: 1
name: A first DMA
description: Send one transfer, and then two that share a link
steps:
  - open: [five_node]
    panel: timeline
    do: [clear]
    say: Two DMA engines reach two memories through one router. Nothing is running yet.
  - inject: [{id: first, src: dma0, dst: hbm, nbytes: 64 KiB}]
    panel: formula
    say: "One engine sends 64 KiB. Its formula, the time on an idle chip, is wire + overheads + bytes / narrowest bandwidth. {why}"
  - inject: [{id: second, src: dma1, dst: hbm, nbytes: 64 KiB}]
    panel: timeline
    say: "Now the other engine sends at the same moment. {why}"
  - do: [deselect, play]
    say: Each transfer's head crosses the route first. Then both payloads follow, at half the link's rate. To add a transfer,
      take the Inject tool, click a source, point at a target, and press Enter.
