format: 1
name: stored
params: {wide: 400 GB/s}
templates:
  sender:
    nodes:
      dma: {kind: pe_dma, channels: 2}
nodes:
  s: {template: sender, count: 2}
  r: {kind: router}
  m: {kind: hbm, overhead_ns: 10}
links:
  - {src: s*.dma, dst: r, bw_gbs: $wide}
  - {src: r, dst: m, bw_gbs: 100}
changes:
  - "r->m:bw_gbs=400 Gb/s"
