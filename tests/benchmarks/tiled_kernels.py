"""Large kernels tiled over the bundled dies, as whole processes. Linux only.

    .venv/bin/python tests/benchmarks/tiled_kernels.py [--repeats 5]

The peer is the same command with one small read in place of the kernel, which shows what start-up costs.
"""

import argparse
import json
import tempfile
from pathlib import Path

from processes import AISIM, as_installed, in_turns

GEMM = {"op": "gemm", "m": 16_384, "n": 16_384, "k": 16_384}
PREFILL = {"op": "context_attention", "batch": 8, "seq": 32_768, "heads": 64, "kv_heads": 8, "head_dim": 128}
CASES = [("h100_die", GEMM), ("mi300x", GEMM), ("h100_die", PREFILL)]


def command(chip, path, entry):
    path.write_text(json.dumps({"transactions": [entry]}))
    return [*AISIM, "run", chip, str(path), "--json"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    as_installed()
    with tempfile.TemporaryDirectory() as folder:
        for chip, operator in CASES:
            launch = {"type": "kernel_launch", "operator": operator, "mapping": "auto"}
            read = {"generate": "uniform", "type": "dma_read", "src": "*hbm*", "dst": "*.pe_dma", "nbytes": 64}
            commands = (command(chip, Path(folder, f"{n}.json"), each) for n, each in enumerate((launch, read)))
            (kernel_s, _), (read_s, _) = in_turns(repeats, *commands)
            print(f"{operator['op']} on {chip}: {kernel_s:.2f} s (target 1 s); one read {read_s:.2f} s")


if __name__ == "__main__":
    main()
