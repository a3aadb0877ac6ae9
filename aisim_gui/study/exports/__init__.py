"""A run in a form that other tools, and other people, can open."""

from dataclasses import dataclass
from pathlib import Path

from aisim_gui.analysis.explanations.difference import Difference
from aisim_gui.analysis.result import Result
from aisim_gui.experiments.advice.trials import Advice
from aisim_gui.experiments.sweeps.sweep import Axis, Point
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.writing import write_bytes

ENDINGS = (".json", ".csv", ".parquet", ".html")


@dataclass(frozen=True)
class Findings:
    """What a report tells beside the run itself."""

    workload: str = ""
    advice: tuple[Advice, ...] = ()
    baseline: str = ""
    difference: Difference | None = None
    axes: tuple[Axis, ...] = ()
    points: tuple[Point, ...] = ()


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise InputError(Problem(str(path), 0, "", "must end in .json (a Perfetto trace), .csv, .parquet or .html"))


def export(path: Path, result: Result, findings: Findings) -> None:
    """By the file's ending. Raises InputError."""
    from aisim_gui.study.exports import perfetto, report, tables

    check_ending(path)
    if (ending := path.suffix.lower()) == ".html":
        write_bytes(path, report.as_html(result, findings).encode(errors="backslashreplace"))
    else:
        write_bytes(
            path, {".json": perfetto.as_trace, ".csv": tables.as_csv, ".parquet": tables.as_parquet}[ending](result)
        )
