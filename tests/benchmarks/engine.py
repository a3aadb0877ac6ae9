"""The engine beside SimGrid, and how it grows with the workload. Linux only.

    .venv/bin/python tests/benchmarks/engine.py [--repeats 3] [--only peer|growth] [--keep FOLDER]

The cases and SimGrid's driver come from a reference model beside the checkout, and SimGrid from Debian's
python3-simgrid. Without either, ours is timed alone, on cases of the same sizes. Times are CPU times. The two
programs take turns, and each figure is a median over those pairs. Start-up is a run of the first transfer alone.
"""

import argparse
import csv
import json
import random
import runpy
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from processes import AISIM, as_installed, timed

REFERENCE = Path(__file__).resolve().parents[3] / "shared" / "reference"
SYSTEM_PYTHON = "/usr/bin/python3"
# name -> side of the mesh, transfers, mean gap in ns
OWN_CASES = {"light": (16, 30_000, 200.0), "loaded": (16, 10_000, 22.0), "burst": (8, 2_000, 0.0)}
AGREEMENT = 1e-6

OURS_ALONE = """
import sys, time
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.design.loading import load_topology
from aisim_gui.experiments.simulation import prepare
simulation = prepare(Router(Fabric(load_topology(sys.argv[1]))), load_workload(sys.argv[2]), with_loads=False)
began = time.process_time()
simulation.run()
print(time.process_time() - began)
"""
TIMED_PEER = """
import runpy, sys, time, simgrid
run = simgrid.Engine.run
def timed(engine):
    began = time.process_time()
    run(engine)
    print(time.process_time() - began, file=sys.stderr)
simgrid.Engine.run = timed
sys.path.insert(0, sys.argv.pop(1))
runpy.run_path(sys.path[0] + "/simgrid_peer.py")
"""


def own_mesh(side, seed):
    chance, nodes, links = random.Random(seed), {}, []
    for x in range(side):
        for y in range(side):
            router = f"t{x}_{y}.router"
            nodes[router] = {"kind": "router", "overhead_ns": 1}
            for kind, overhead_ns in (("pe_dma", 2), ("hbm", 20)):
                nodes[f"t{x}_{y}.{kind}"] = {"kind": kind, "overhead_ns": overhead_ns}
                links.append({"src": f"t{x}_{y}.{kind}", "dst": router, "bw_gbs": 256})
            links += [
                {"src": router, "dst": f"t{i}_{j}.router", "bw_gbs": 128, "distance_mm": chance.uniform(20, 30)}
                for i, j in ((x - 1, y), (x, y - 1))
                if min(i, j) >= 0
            ]
    return {"format": 1, "nodes": nodes, "links": links}


def own_traffic(chip, count, gap_ns, seed):
    chance, at_ns = random.Random(seed), 0.0
    ends = [[name for name, node in chip["nodes"].items() if node["kind"] == kind] for kind in ("pe_dma", "hbm")]
    for number in range(count):
        at_ns += gap_ns * chance.expovariate(1)
        src, dst = map(chance.choice, ends)
        nbytes = chance.randint(4 << 10, 64 << 10)
        yield {"id": f"t{number}", "type": "dma", "src": src, "dst": dst, "nbytes": nbytes, "at_ns": round(at_ns, 6)}


def generators():
    if not REFERENCE.is_dir():
        return OWN_CASES, own_mesh, own_traffic
    model = runpy.run_path(str(REFERENCE / "model.py"))
    return model["BENCHMARKS"], model["mesh"], model["traffic"]


def write_case(stem, chip, transfers):
    stem.with_suffix(".json").write_text(json.dumps(chip))
    with stem.with_suffix(".csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["id", "type", "src", "dst", "nbytes", "at_ns"])
        writer.writeheader()
        writer.writerows(transfers)
    return [stem.with_suffix(".json"), stem.with_suffix(".csv")]


def worst_difference(ours, theirs):
    with ours.open() as file:
        totals_ns = {row["id"]: float(row["total_ns"]) for row in csv.DictReader(file)}
    expected_ns = json.loads(theirs.read_text())
    assert totals_ns.keys() == expected_ns.keys()
    return max(abs(totals_ns[name] / total_ns - 1) for name, total_ns in expected_ns.items())


def beside_the_peer(folder, repeats):
    """Whether the answers agree."""
    cases, mesh, traffic = generators()
    has_peer = REFERENCE.is_dir() and not subprocess.run([SYSTEM_PYTHON, "-c", "import simgrid"]).returncode
    print(
        "case     whole process: aisim  SimGrid   ratio   simulation: aisim  SimGrid   ratio   worst difference"
        "   start-up   ratio without it"
    )
    agree = True
    for name, (side, count, gap_ns) in cases.items():
        chip = mesh(side, 1)
        transfers = list(traffic(chip, count, gap_ns, 1))
        files, both = write_case(folder / name, chip, transfers), folder / f"{name}-both.json"
        both.write_text(json.dumps([chip, transfers]))
        first_alone, rounds = write_case(folder / f"{name}-first", chip, transfers[:1]), []
        for _ in range(repeats):
            whole_s = timed([*AISIM, "run", *files, "--csv"], folder / "ours", cpu=True)[0]
            start_up_s = timed([*AISIM, "run", *first_alone, "--csv"], cpu=True)[0]
            alone_s = float(subprocess.check_output([sys.executable, "-c", OURS_ALONE, *files]))
            rounds.append([whole_s, alone_s, start_up_s])
            if has_peer:
                peer_s, _, said = timed([SYSTEM_PYTHON, "-c", TIMED_PEER, REFERENCE, both], folder / "theirs", cpu=True)
                peer_alone_s = float(said.split()[-1])
                ratios = peer_s / whole_s, peer_alone_s / alone_s, peer_s / (whole_s - start_up_s)
                rounds[-1] += [peer_s, peer_alone_s, *ratios]
        whole_s, alone_s, start_up_s, *peer = map(statistics.median, zip(*rounds, strict=True))
        if not has_peer:
            print(f"{name:8} {whole_s:18.2f} s {'':34} {alone_s:.2f} s")
            continue
        difference = worst_difference(folder / "ours", folder / "theirs")
        agree &= difference <= AGREEMENT
        print(
            f"{name:8} {whole_s:18.2f} s {peer[0]:6.2f} s {peer[2]:6.1f}×"
            f" {alone_s:17.2f} s {peer[1]:6.2f} s {peer[3]:6.1f}× {difference:18.1e}"
            f" {start_up_s:8.2f} s {peer[4]:17.1f}×"
        )
    return agree


def growth(folder, repeats):
    cases, mesh, _ = generators()
    print("\nload      transfers   whole process   peak memory   against 30,000")
    for name, counts in (("light", (30_000, 300_000, 1_000_000)), ("loaded", (30_000, 300_000))):
        side, _, gap_ns = cases[name]
        chip, first_s = mesh(side, 1), None
        for count in counts:
            # A child's peak counts the memory that its parent had, so the transfers are made as they are written.
            files = write_case(folder / f"{name}-{count}", chip, own_traffic(chip, count, gap_ns, 1))
            runs = [timed([*AISIM, "run", *files, "--csv"], folder / "ours", cpu=True) for _ in range(repeats)]
            seconds, megabytes = (statistics.median(run[column] for run in runs) for column in (0, 1))
            first_s = first_s or seconds
            print(f"{name:8} {count:10,} {seconds:13.2f} s {megabytes:10.0f} MB {seconds / first_s:15.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["peer", "growth"])
    parser.add_argument("--keep", type=Path, help="leave the cases in this folder, for profiling")
    options = parser.parse_args()
    as_installed()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        if options.only != "growth" and not beside_the_peer(folder, options.repeats):
            sys.exit(f"The answers differ by more than {AGREEMENT}.")
        if options.only != "peer":
            growth(folder, options.repeats)


if __name__ == "__main__":
    main()
