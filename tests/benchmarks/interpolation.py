"""Error on measurements that were taken out of the bundled tables, and how often the band holds them.

    python tests/benchmarks/interpolation.py [--peer PYTHON] [--systems NAME ...]

PYTHON is an interpreter that has aiconfigurator-core 0.12.0, which then answers from the same thinned tables. Its
errors leave out the points that it refuses. docs/operator-accuracy.md describes the splits.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from held_out import AXES, SPLITS, hold_out

from aisim_gui.operators import COVERAGE

CASES = [(table, split) for table in AXES for split in SPLITS if split != "shapes" or table == "gemm"]


def peer_latencies_ms(peer, system, trial):
    operators = [operator.model_dump() for operator in trial.operators]
    print(json.dumps({"system": system, "path": str(trial.path), "operators": operators}), file=peer.stdin, flush=True)
    return json.loads(peer.stdout.readline() or sys.exit("The peer stopped."))


def compare(system, table, split, peer, options, bands):
    """One cell of the table. Adds to `bands`."""
    own, peers = [], []
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            trial = hold_out(system, table, split, seed, Path(folder), options.points)
            costs = trial.costs()
            own.extend(trial.errors_percent([cost.latency_ms for cost in costs]))
            if peer and table != "nccl":
                peers.extend(trial.errors_percent(peer_latencies_ms(peer, system, trial)))
        widths = [np.sqrt(cost.band.high / cost.band.low) - 1 for cost in costs if cost.band]
        for (basis, covered), width in zip(trial.covered(costs), widths, strict=True):
            bands[system, table, basis].append((covered, width))
    if not peers:
        return f"{np.mean(own):.1f}"
    refused = np.isnan(peers).mean()
    return f"{np.mean(own):.1f} ({np.nanmean(peers):.1f}" + (f", refuses {refused:.0%})" if refused else ")")


def band_cell(results):
    covered, widths = zip(*results, strict=True)
    return f"{np.mean(covered):.0%} (±{np.median(widths):.0%})"


def print_row(first, second, cells):
    print(f"{first:22}{second:14}" + "".join(f"{cell:26}" for cell in cells).rstrip(), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--systems", nargs="+", default=["h100_sxm", "gb200", "a100_sxm"])
    parser.add_argument("--seeds", type=int, default=6, help="splits of each kind")
    parser.add_argument("--points", type=int, default=150, help="held-out rows priced in each split")
    options, bands = parser.parse_args(), defaultdict(list)
    command = [options.peer, str(Path(__file__).with_name("interpolation_peer.py"))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    print("Mean absolute error in percent" + (": aisim (aiconfigurator)" if options.peer else "; no peer was run"))
    print_row("table", "held out", options.systems)
    with subprocess.Popen(command, **pipes) if options.peer else nullcontext() as peer:
        for table, split in CASES:
            print_row(table, split, [compare(system, table, split, peer, options, bands) for system in options.systems])
    print(f"\nMeasurements inside the {COVERAGE:.0%} band (its median half-width)")
    for basis in ("interpolated", "extrapolated"):
        for table in AXES:
            print_row(table, basis, [band_cell(bands[system, table, basis]) for system in options.systems])


if __name__ == "__main__":
    main()
