"""The speed of `aisim serve` and `aisim search` beside their targets. Linux only.

    .venv/bin/python tests/benchmarks/serving.py [--repeats 3] [--samples SAMPLES]

Each time is the CPU time of a whole process, with its start-up. With SAMPLES, as for packaging/validation/page.py, it
also sets the errors on the measured runs beside their targets.
"""

import argparse
import resource
import statistics
import sys
from pathlib import Path

from processes import AISIM, as_installed, timed

LENGTHS = "--isl 1024 --osl 1024 --range-ratio 0.8"
DENSE, EXPERTS = f"h200_sxm Llama-3.1-70B --quant fp8_static {LENGTHS}", f"b200_sxm DeepSeek-V3 {LENGTHS}"
# The command, and its target in seconds.
CASES = {
    "1,000 requests, Llama 3.1 70B": (f"serve {DENSE} --backend vllm --tp 4 --concurrency 100", 2),
    "1,000 requests, DeepSeek-V3 with dp 8": (f"serve {EXPERTS} --dp 8 --concurrency 100", 2),
    "1,000 requests through a prefill pool": (f"serve {DENSE} --tp 8 --prefill-tp 8 --concurrency 100", None),
    "40,960 requests, 4,096 at a time": (f"serve {EXPERTS} --dp 8 --concurrency 4096", None),
    "A search of 8 GPUs, Llama 3.1 70B": (f"search {DENSE} --gpus 8", 30),
    "A search of 64 GPUs, DeepSeek-V3": (f"search {EXPERTS} --gpus 64", 30),
}


def cpu_s(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timed([*AISIM, *command.split(), "--json"])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def accuracy(samples):
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "packaging" / "validation"))
    from serving_runs import load_runs, predict

    runs = load_runs(samples)
    errors = abs(predict(runs)[:, :2] / [run.measured_ms for run in runs] - 1)
    dense = errors[[run.row["family"] == "dense" for run in runs]]
    for name, own, target in (
        ("TPOT", errors[:, 0], 0.105),
        ("dense TPOT", dense[:, 0], 0.076),
        ("TTFT", errors[:, 1], 0.3),
    ):
        print(f"Median error of {name}: {statistics.median(own):.1%} (target {target:.1%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--samples", type=Path)
    arguments = parser.parse_args()
    as_installed()
    for name, (command, target_s) in CASES.items():
        median_s = statistics.median(cpu_s(command) for _ in range(arguments.repeats))
        print(f"{name}: {median_s:.2f} s" + (f" (target {target_s} s)" if target_s else ""), flush=True)
    if arguments.samples:
        accuracy(arguments.samples)


if __name__ == "__main__":
    main()
