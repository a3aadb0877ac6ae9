"""The journal of a sweep: one line for each finished point, from which a stopped or killed sweep resumes."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from aisim_gui.design.replay.source import profile_source_of
from aisim_gui.experiments.sweeps.sweep import Point, Sweep
from aisim_gui.experiments.sweeps.sweep_point import SweepInput
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.documents import read_bytes
from aisim_gui.spec.files.writing import write_text
from aisim_gui.spec.workload.saving import workload_json
from aisim_gui.workers.fingerprint import build_fingerprint


def keep_journal(sweep: Sweep, sweep_input: SweepInput, path: Path) -> None:
    """Load the journal's points into the sweep, and append each new point to it. Failed points are tried again."""
    inputs = repr(
        (
            build_fingerprint(),
            sweep_input.input_file.content,
            sweep_input.gpus,
            sweep_input.overrides,
            sweep_input.collectives,
        )
    )
    assumed = repr(sorted(sweep.revision.design.options.assume.items()))
    traced = source.packed if (source := profile_source_of(sweep_input.workload)) else b""
    digest = hashlib.sha256((inputs + assumed + workload_json(sweep_input.workload)).encode() + traced).hexdigest()
    header = json.dumps({"format": 1, "sweep_of": digest})
    first, *lines = (read_bytes(path).decode(errors="replace") if path.exists() else "").splitlines() or [header]
    if first != header:
        cause = "is not a journal of this chip and workload from this build of aisim; name another file, or remove it"
        raise InputError(Problem(str(path), 1, "", cause))
    known = {}
    for line in lines:
        with suppress(ValueError, KeyError, TypeError):  # a kill may have cut it short
            data = json.loads(line)
            times_ns, energy_pj = (float(data["makespan_ns"]), float(data["mean_latency_ns"])), data["energy_pj"]
            energy = None if energy_pj is None else float(energy_pj), bool(data["energy_is_partial"])
            known[tuple(data["set"])] = Point(tuple(data["set"]), *times_ns, *energy)
    sweep.points |= {at: known[changes] for at in range(sweep.size) if (changes := sweep.changes_at(at)) in known}
    write_text(
        path, "".join(f"{line}\n" for line in (header, *(json.dumps(each.as_json()) for each in known.values())))
    )

    def append(_: int, point: Point) -> None:
        try:
            with path.open("a", encoding="utf-8") as file:
                print(json.dumps(point.as_json()), file=file)
        except OSError as error:
            raise InputError(Problem(str(path), 0, "", f"cannot be written: {error.strerror}")) from None

    sweep.on_point = append
