"""How CPU time grows with the work. Linux only.

    .venv/bin/python tests/benchmarks/growth.py [--repeats 3] [--only incast]

Each pattern runs at two sizes, about eight times apart in hops, or in links and changes. The target is at most ten
times the CPU time. Each time is that of a whole process, with its start-up and its table of results.
"""

import argparse
import resource
import statistics
import tempfile
from pathlib import Path

from processes import AISIM, as_installed, timed

INCAST = "transactions: [{generate: burst, src: '*.pe_dma', dst: tile0.sram, nbytes: 64 KiB}]"
ALL_TO_ALL = "transactions: [{generate: all_to_all, src: '*.pe_dma', dst: '*.sram', nbytes: 4096}]"
MULTICASTS = "transactions:\n" + "".join(
    f"- {{type: multicast, src: tile{tile}.pe_dma, dst: '*.sram', nbytes: 4096, at_ns: {500 * tile}}}\n"
    for tile in range(200)
)
# The workload, and the two sides of the mesh.
ON_MESH = {"incast": (INCAST, 32, 64), "all-to-all": (ALL_TO_ALL, 13, 20), "multicasts": (MULTICASTS, 16, 32)}
# The number of GPUs, and the target.
COLLECTIVES = {"all_reduce": (16384, "10 s"), "alltoall": (1024, "30 s and 2,000 MB")}


def ring_with_changes(count):
    return f"""
templates:
  unit: {{nodes: {{r: {{kind: router}}, d: {{kind: pe_dma, count: 4}}}}, links: [{{src: d*, dst: r, bw_gbs: 1}}]}}
nodes: {{u: {{template: unit, count: {5 * count}}}}}
links: [{{connect: ring, among: u*.r, bw_gbs: 10}}]
changes: {[f"u{unit}.r->u{unit + 1}.r:bw_gbs={unit % 7 + 1}" for unit in range(count)]}
"""


def cases(folder):
    """Yield each case's name, and its command at each size."""

    def file(name, text):
        (path := folder / f"{name}.yaml").write_text(text)
        return str(path)

    for name, (text, *sides) in ON_MESH.items():
        for routing in ("dimension_order", "shortest"):
            run = ["run", "mesh", file(name, text), "--set", f"system:routing={routing}"]
            yield f"{name}, {routing}, sides {sides}", [[*run, "--set", f"params:side={side}"] for side in sides]
    counts = [1000, 8000]
    yield f"changes to links, {counts}", [["check", file(count, ring_with_changes(count))] for count in counts]
    for kind, (gpus, target) in COLLECTIVES.items():
        workload = file(kind, f"transactions: [{{type: {kind}, nbytes: 1 GiB}}]")
        yield f"{kind} on {gpus:,} GPUs (target {target})", [["run", "h100_sxm", workload, "--gpus", str(gpus)]]


def cost(command):
    """CPU seconds and peak megabytes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = timed([*AISIM, *command])[1]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="run the cases that have this text in their names")
    arguments = parser.parse_args()
    as_installed()
    with tempfile.TemporaryDirectory() as folder:
        for name, commands in cases(Path(folder)):
            if arguments.only in name:
                rounds = [[cost(command) for command in commands] for _ in range(arguments.repeats)]
                costs = [[*map(statistics.median, zip(*runs, strict=True))] for runs in zip(*rounds, strict=True)]
                ratio = f" ({costs[1][0] / costs[0][0]:.1f} times)" if len(costs) > 1 else ""
                print(f"{name}: " + "; ".join(f"{cpu_s:.1f} s, {mb:.0f} MB" for cpu_s, mb in costs) + ratio, flush=True)


if __name__ == "__main__":
    main()
