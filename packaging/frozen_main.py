"""Where a bundle starts. Its worker processes start here too, and freeze_support turns them aside."""

import multiprocessing

if __name__ == "__main__":
    multiprocessing.freeze_support()
    from aisim_gui.cli import main

    raise SystemExit(main())
