"""Exporting a run as a report, a trace or a table."""

from pathlib import Path

from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.writing import write_bytes
from aisim_gui.study.exports.findings import Findings

__all__ = ["Findings", "check_ending", "export"]

ENDINGS = (".json", ".csv", ".parquet", ".html")


def check_ending(path: Path, links: bool = False) -> None:
    if links and path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(Problem(str(path), 0, "", "must end in .csv or .parquet, to hold a table of links"))
    if path.suffix.lower() not in ENDINGS:
        raise InputError(Problem(str(path), 0, "", "must end in .json (a Perfetto trace), .csv, .parquet or .html"))


def export(path: Path, result: Result, findings: Findings, links: bool = False) -> None:
    """Export a run in the format that the file's ending names. With `links`, a table has a row for each link.

    Raises InputError.
    """
    from aisim_gui.study.exports import perfetto, report, tables

    check_ending(path, links)
    ending = path.suffix.lower()
    if links:
        write_bytes(path, tables.links_as_csv(result) if ending == ".csv" else tables.links_as_parquet(result))
    elif ending == ".html":
        write_bytes(path, report.as_html(result, findings).encode(errors="backslashreplace"))
    else:
        write_bytes(
            path, {".json": perfetto.as_trace, ".csv": tables.as_csv, ".parquet": tables.as_parquet}[ending](result)
        )
