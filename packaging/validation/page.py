"""Regenerates docs/validation.md and its charts, by running aisim against measurements of real hardware.

    python packaging/validation/page.py SAMPLES

SAMPLES holds other people's measurements, which are not in this repository. The page gives their sources.
"""

import argparse
import os
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
SAMPLE_FOLDERS = ("tt-noc-trace", "nccl-tests", "booksim", "serving")
INTRODUCTION = """\
# Validation

This page compares aisim's times with real hardware, and its packet engine with BookSim. One command computes its tables
and charts:

```sh
python packaging/validation/page.py SAMPLES
```

`SAMPLES` is a folder that holds the measurements named below, in `tt-noc-trace/`, `nccl-tests/`, `booksim/` and
`serving/`.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("samples", type=Path, metavar="SAMPLES")
    samples = parser.parse_args().samples
    if missing := [name for name in SAMPLE_FOLDERS if not (samples / name).is_dir()]:
        parser.error(f"{samples} has no folder called {' or '.join(missing)}")
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    import booksim
    import collectives
    import machines
    import serving
    import wormhole

    sections = [
        module.section(samples, DOCS / "images").strip()
        for module in (wormhole, machines, collectives, booksim, serving)
    ]
    (DOCS / "validation.md").write_text("\n\n".join([INTRODUCTION.strip(), *sections]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
