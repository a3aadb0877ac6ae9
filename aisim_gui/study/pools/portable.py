"""Packing a sweep's inputs for a Dask worker, which has none of the user's files, and running a point there."""

import pickle
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from aisim_gui.design.design import Design
from aisim_gui.design.options import Options
from aisim_gui.design.replay.source import profile_source_of
from aisim_gui.design.revision import Revision
from aisim_gui.experiments.sweeps.sweep_point import SweepInput, run_varied
from aisim_gui.llm.step_source import step_of

_NAME = Path("sweep.aisim")


def pack_input(sweep_input: SweepInput) -> bytes:
    """Serialise a sweep's inputs. A step or a trace is priced again at each point, so it is packed in a study."""
    if step_of(sweep_input.workload) is None and profile_source_of(sweep_input.workload) is None:
        # A system may take parameters from its tables, which are not sent, so send those as overrides.
        system = Options().system_of(sweep_input.input_file)
        return pickle.dumps(
            replace(sweep_input, overrides=(*(system.inherited if system else ()), *sweep_input.overrides))
        )
    from aisim_gui.study.storage.contents import Contents
    from aisim_gui.study.storage.writer import study_bytes

    design = Design(
        sweep_input.input_file.path, sweep_input.input_file.content, Options(sweep_input.gpus, sweep_input.overrides)
    )
    return pickle.dumps((study_bytes(Contents(Revision(design, sweep_input.workload)), _NAME), sweep_input.collectives))


def unpack_input(content: bytes, folder: Path) -> SweepInput:
    """Unpack the result of `pack_input` under `folder`. It is a pickle, so it must come from a trusted source."""
    if isinstance(packed := pickle.loads(content), SweepInput):
        return packed
    from aisim_gui.study.storage.reader import read_study

    present = read_study(_NAME, folder, packed[0]).present
    return replace(SweepInput.of(present.design, present.workload), collectives=packed[1])


@lru_cache(maxsize=1)
def _unpacked(content: bytes) -> tuple[SweepInput, TemporaryDirectory[str]]:
    """Unpack the inputs into a folder that lasts while it is cached. Dask removes it if the worker is killed."""
    import distributed

    folder = TemporaryDirectory(prefix="aisim-", dir=distributed.get_worker().local_directory)
    return unpack_input(content, Path(folder.name)), folder


def run_pickled(content: bytes, changes: Sequence[str]) -> bytes:
    """Run a point on a worker. Only bytes pass through Dask, so its scheduler needs no aisim."""
    try:
        sweep_input, _folder = _unpacked(content)
        return pickle.dumps(run_varied(sweep_input, changes))
    except Exception as error:
        return pickle.dumps(error)
