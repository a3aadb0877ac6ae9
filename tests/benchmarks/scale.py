"""Large collectives and large topologies, each as a whole process beside a peer. Linux only.

    .venv/bin/python tests/benchmarks/scale.py [--repeats 3] [--only collectives|topologies] [--keep FOLDER]

A collective's peer is bare simpy, with a process for each transfer that only waits: no routes, and no sharing.
A topology's peer reads the flat file with json or PyYAML, and finds one route with networkx. It checks nothing.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from processes import AISIM, as_installed, in_turns

COLLECTIVES = {
    "all-reduce, 16,384": (16384, {"type": "all_reduce"}),
    "ring all-reduce, 256": (256, {"type": "all_reduce", "algorithm": "ring", "calibrated": False}),
    "all-to-all, 256": (256, {"type": "alltoall"}),
    "one-channel ring, 1,024": (1024, {"type": "all_reduce", "algorithm": "ring", "channels": 1, "calibrated": False}),
}
BARE_SIMPY = """
import simpy, sys
ranks, transfers = map(int, sys.argv[1:])
environment = simpy.Environment()
def transfer():
    yield environment.timeout(1)
    yield environment.timeout(1)
def rank():
    for _ in range(transfers // ranks):
        yield environment.process(transfer())
for _ in range(ranks):
    environment.process(rank())
environment.run()
"""
# 183 × 183 tiles of three nodes: 100,467 nodes and 133,590 links.
TILES = """
templates:
  tile:
    nodes:
      router: {kind: router, overhead_ns: 1, pos_mm: [0, 0]}
      dma: {kind: pe_dma, overhead_ns: 2, pos_mm: [1, 0]}
      hbm: {kind: hbm, overhead_ns: 20, bw_gbs: 256, pos_mm: [0, 1]}
    links:
      - {src: [dma, hbm], dst: router, bw_gbs: 256}
nodes:
  tile: {template: tile, grid: [183, 183], pitch_mm: [3, 3]}
links:
  - {among: "*.router", connect: mesh, bw_gbs: 128, distance_mm: 3}
"""
FIRST, LAST = "tile0.dma", "tile33488.hbm"
PLAIN_READER = """
import json, networkx, sys, yaml
with open(sys.argv[1]) as file:
    chip = json.load(file) if sys.argv[1].endswith(".json") else yaml.load(file, yaml.CSafeLoader)
graph = networkx.Graph((link["src"], link["dst"], link) for link in chip["links"])
networkx.shortest_path(graph, *sys.argv[2:], weight="distance_mm")
"""


def workload(path, **keys):
    path.write_text(json.dumps({"transactions": [{"id": "t", "nbytes": 1 << 30} | keys]}))
    return path


def report(name, note, ours, peer):
    print(
        f"{name:24} {note:40} {ours[0]:6.2f} s {ours[1]:5.0f} MB   peer {peer[0]:6.2f} s {peer[1]:5.0f} MB", flush=True
    )


def collectives(folder, repeats):
    for number, (name, (gpus, keys)) in enumerate(COLLECTIVES.items()):
        command = [*AISIM, "run", "h100_sxm", workload(folder / f"c{number}.json", **keys), f"--gpus={gpus}", "--json"]
        (result,) = json.loads(subprocess.check_output(command))["transactions"]
        count = result["schedule"].split()[0]
        peer = [sys.executable, "-c", BARE_SIMPY, str(gpus), count.replace(",", "")]
        report(name, f"{result['algorithm']}, {count} transfers", *in_turns(repeats, command, peer))


def topologies(folder, repeats):
    (folder / "templates.yaml").write_text(TILES)
    for name, flags in (("flat.json", ["--json"]), ("flat.yaml", [])):
        with (folder / name).open("w") as file:
            subprocess.run([*AISIM, "expand", folder / "templates.yaml", *flags], stdout=file, check=True)
    one_transfer = workload(folder / "one.json", src=FIRST, dst=LAST)
    for name, flat in (("templates.yaml", "flat.json"), ("flat.json", "flat.json"), ("flat.yaml", "flat.yaml")):
        command = [*AISIM, "run", folder / name, one_transfer, "--csv"]
        peer = [sys.executable, "-c", PLAIN_READER, folder / flat, FIRST, LAST]
        size = f"100,467 nodes, {(folder / name).stat().st_size / 1e6:.1f} MB"
        report(name, size, *in_turns(repeats, command, peer))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["collectives", "topologies"])
    parser.add_argument("--keep", type=Path, help="leave the cases in this folder, for profiling")
    options = parser.parse_args()
    as_installed()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for benchmark in (collectives, topologies):
            if options.only in (None, benchmark.__name__):
                benchmark(folder, options.repeats)


if __name__ == "__main__":
    main()
