#!/usr/bin/env bash
# Regenerates the manual's screenshots, using the aisim on the PATH.
set -euo pipefail
cd "$(dirname "$0")/../docs/images"
aisim render chiplet chiplet_tour --size 1600x960 -o window.png
aisim render five_node five_node_tour --select shared_b --theme light --size 1366x768 -o five-node.png
aisim render mi300x --panel canvas --theme light --size 1200x720 -o mi300x.png
aisim render h100_sxm --panel operators --theme light --size 1366x600 -o operators.png
aisim render h100_sxm --panel matrix --theme light --size 1366x600 -o matrix.png
aisim render noc noc_tour --panel fabric --theme light --size 1366x380 -o load.png
aisim render chiplet chiplet_tour --panel advice --theme light --size 1366x200 -o advice.png
aisim render chiplet chiplet_tour --panel kernel-lab --theme light --size 1366x330 -o kernel-lab.png
aisim render a100_sxm ../../resources/examples/training_trace --kernel-scale 0.7 --panel timeline --theme light --size 1366x300 -o trace.png
layer="$(mktemp -d)/layer.aisim"
python - "$layer" <<'PYTHON'
import sys

from aisim_gui import Study, new_chip

study, tiles, hbm = Study("mesh"), "*.pe_dma", "*hbm*"
study.add_design("mesh16", text=new_chip("mesh"))
study.add_workload("layer", text="transactions: []")
gemm = {"operator": {"op": "gemm", "m": 1024, "n": 1024, "k": 1024}, "mapping": {"pes": tiles, "memory": hbm}}
study.add_entry(id="fetch", generate="all_to_all", type="dma_read", src=hbm, dst=tiles, nbytes="64 KiB")
study.add_entry(id="gemm", type="kernel_launch", after=["fetch"], **gemm)
study.add_entry(id="sum", type="all_reduce", nbytes="1 MiB", after=["gemm"])
study.sweep("workload:gemm:m=256,512,1024,2048", "params:link_bw=32 GB/s,64 GB/s,128 GB/s")
study.save(sys.argv[1])
PYTHON
aisim render "$layer" --panel workload --select gemm --theme light --size 1200x350 -o builder.png
aisim render "$layer" --panel sweep --theme light --size 1200x600 -o sweep.png
python - "$layer.gemm.aisim" <<'PYTHON'
import sys

from aisim_gui import Study

study, gemm = Study("mi300x"), {"op": "gemm", "m": 8192, "n": 8192, "k": 8192}
study.add_workload("gemm", text="transactions: []")
study.add_entry(id="gemm", type="kernel_launch", operator=gemm, mapping={"tile_m": 128, "tile_n": 128})
study.keep("wide links")
study.set("params:d2d_x_bw=200 GB/s")
study.save(sys.argv[1])
PYTHON
aisim render "$layer.gemm.aisim" --panel roofline --theme light --size 1366x320 -o roofline.png
aisim render mesh mesh_tour --figure --size 1280x720 -o figure.png
python ../../packaging/tutorial_pictures.py
python ../../packaging/serving_pictures.py
