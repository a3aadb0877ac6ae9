"""Regenerates docs/validation.md and its charts, by running aisim against measurements of real hardware.

    python packaging/validation/page.py SAMPLES

SAMPLES holds other people's measurements, which are not in this repository. The page gives their sources.
"""

import argparse
import os
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
SAMPLE_FOLDERS = (
    "tt-noc-trace",
    "tt-data-movement",
    "nccl-tests",
    "nccl-clusters",
    "kineto",
    "serving/configs",
    "booksim",
)
INTRODUCTION = """\
# Validation

This page compares aisim's times with real hardware, and its packet engine with BookSim. One command computes its tables
and charts:

```sh
python packaging/validation/page.py SAMPLES
```

`SAMPLES` is a folder that holds the measurements named below, in `tt-noc-trace/`, `tt-data-movement/`,
`nccl-tests/`, `nccl-clusters/`, `kineto/`, `serving/` and `booksim/`.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("samples", type=Path, metavar="SAMPLES")
    samples = parser.parse_args().samples
    if missing := [name for name in SAMPLE_FOLDERS if not (samples / name).is_dir()]:
        parser.error(f"{samples} has no folder called {' or '.join(missing)}")
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    import booksim
    import clusters
    import collectives
    import data_movement
    import kernels
    import machines
    import profiler_traces
    import serving
    import wormhole

    modules = wormhole, data_movement, machines, kernels, collectives, clusters, profiler_traces, serving, booksim
    sections = [module.section(samples, DOCS / "images").strip() for module in modules]
    (DOCS / "validation.md").write_text("\n\n".join([INTRODUCTION.strip(), *sections]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
