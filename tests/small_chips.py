"""Small chips and transactions whose times can be worked out by hand."""

import numpy as np

from aisim_gui.analysis.explanations.blame import blame_of

TILES = """\
templates:
  tile:
    nodes:
      router: {kind: router, overhead_ns: 1}
      dma: {kind: pe_dma}
      mac: {kind: pe_compute, bfloat16_tc_flops: 16 TFLOPS}
    links: [{src: [dma, mac], dst: router}]
nodes:
  tile: {template: tile, grid: [3, 3]}
  hbm: {kind: hbm, bw_gbs: 800}
"""
MESH = f"""{TILES}links:
  - {{connect: mesh, among: tile*.router, bw_gbs: 100}}
  - {{src: hbm, dst: tile4.router}}
"""
CROSSBAR = f"""{TILES}  xbar: {{kind: switch}}
links:
  - {{src: tile*.router, dst: xbar, bw_gbs: 200}}
  - {{src: hbm, dst: xbar}}
"""
LAUNCH = {"id": "k", "type": "kernel_launch", "args": [{"shards": [{"pe": "tile*", "nbytes": 20_000}]}]}
EXCHANGE = {"id": "a", "type": "alltoall", "nbytes": 900_000}
# Four memories of 50 GB/s behind one router. Each reader takes 100 kB from each: 1.6 MB at 200 GB/s is 8 µs.
STACKS = """\
nodes:
  pe: {kind: pe_dma, count: 4}
  r: {kind: router}
  hbm: {kind: hbm, count: 4, bw_gbs: 50, overhead_ns: 10}
links:
  - {src: pe*, dst: r, bw_gbs: 400}
  - {src: hbm*, dst: r}
"""
STREAM = {"id": "s", "generate": "all_to_all", "type": "dma_read", "src": "hbm*", "dst": "pe*", "nbytes": 100_000}
# Any two GPUs are 1 µs apart, at 100 GB/s.
FOUR_GPUS = """\
templates:
  pair:
    nodes:
      gpu: {kind: gpu, count: 2}
nodes:
  box: {template: pair, count: 2}
  switch: {kind: switch}
links:
  - {src: box*.gpu*, dst: switch, bw_gbs: 100, latency_ns: 500}
"""


def dma(name, src, dst, nbytes, **keys):
    return {"id": name, "type": "dma", "src": src, "dst": dst, "nbytes": nbytes, **keys}


def total_ns(study, name):
    return next(each["total_ns"] for each in study.transactions() if each["id"] == name)


def blamed_ns(result, row):
    """The time that each transaction of the run cost this one."""
    others = blame_of(result, row).others
    return np.bincount(others.rows, others.time_ns, len(result.trace.transactions))
