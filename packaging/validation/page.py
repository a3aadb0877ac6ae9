"""Regenerates docs/validation.md and its plots, by running aisim against measurements of real hardware.

    python packaging/validation/page.py SAMPLES

SAMPLES holds the measurements, which are other people's and not in this repository: the page says where each is from.
"""

import argparse
import os
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
NEEDED = ("tt-noc-trace", "nccl-tests")
INTRODUCTION = """\
# Validation

How far aisim's times are from real hardware's. One command computes every figure and plot on this page:

```sh
python packaging/validation/page.py SAMPLES
```

`SAMPLES` is a folder with the measurements named below, in `tt-noc-trace/` and `nccl-tests/`.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("samples", type=Path, metavar="SAMPLES")
    samples = parser.parse_args().samples
    if missing := [name for name in NEEDED if not (samples / name).is_dir()]:
        parser.error(f"{samples} has no folder called {' or '.join(missing)}")
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    import collectives
    import wormhole

    sections = [module.section(samples, DOCS / "images").strip() for module in (wormhole, collectives)]
    (DOCS / "validation.md").write_text("\n\n".join([INTRODUCTION.strip(), *sections]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
