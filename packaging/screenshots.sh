#!/usr/bin/env bash
# Regenerates the manual's screenshots, using the aisim on the PATH.
set -euo pipefail
cd "$(dirname "$0")/../docs/images"
aisim render chiplet chiplet_tour --size 1600x960 -o window.png
aisim render five_node five_node_tour --select shared_b --theme light --size 1366x768 -o tutorial.png
aisim render h100_sxm --panel operators --theme light --size 1366x300 -o operators.png
aisim render chiplet chiplet_tour --panel advice --theme light --size 1366x200 -o advice.png
aisim render chiplet chiplet_tour --panel kernel-lab --theme light --size 1366x330 -o kernel-lab.png
study="$(mktemp -d)/designs.aisim"
python - "$study" <<'PYTHON'
import sys

from aisim_gui import Study

study = Study("mesh", "mesh_tour", "mesh_uniform", "torus_all_to_all")
study.add_design("wide mesh")
study.set("params:link_bw=96")
study.add_design("torus", "torus")
study.save(sys.argv[1])
PYTHON
aisim render "$study" --panel designs --theme light --size 1366x768 -o designs.png
