"""Reads the output of an nccl-tests program, such as all_reduce_perf."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.source import Source
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.units import BYTES, Quantity, in_unit
from aisim_gui.spec.files.documents import read_bytes
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, CollectiveType, Timing, bus_factor

_NS_PER_US = 1e3
_NUMBER = Quantity()

# A job launcher may add any prefix to a line. The redop and root columns are absent in some versions.
_ROW_START = (
    r"(?<![\w.,+-])(?P<size>\d{1,18})\s+\d{1,18}\s+(?:u?int\d*|char|half|float\d*|double|bfloat16|fp?8\w{0,6})"
    r"(?:\s+(?P<redop>sum|prod|max|min|avg|mulsum|none))?"
)
# A large rate is printed without decimals, to fit its column. An integer of under 5 digits belongs to another column.
_RATE = r"\d\.\d{1,2}e\+0?\d|\d{1,9}\.\d{1,9}|\d{5,9}"
_RESULT_COLUMNS = (
    rf"(?P<time>\d{{1,12}}(?:\.\d{{1,9}})?(?:e[+-]?0?\d)?)\s+(?P<algbw>{_RATE})\s+(?P<busbw>{_RATE})"
    r"(?:\s+(?P<rest>\S.*)|\s*$)"
)
_STARTED_ROW = re.compile(rf"{_ROW_START}(?:\s+-?\d{{1,6}}(?![\d.]))?")
_ROW = re.compile(rf"{_ROW_START}(?:\s+(?P<root>-?\d{{1,6}}))?\s+{_RESULT_COLUMNS}")
_ROW_END = re.compile(rf"(?<!\S){_RESULT_COLUMNS}")
_HEADER = re.compile(r"\bsize\s+count\s+type\b.{0,80}\balgbw\s+busbw")
_RANK = re.compile(r"\bRank\s+(\d{1,9})\s+(?:Group\s+(\d{1,9})\s+)?Pid\b")
_COLLECTIVE_NAMES = (
    r"all[_ -]?reduce|all[_ -]?gather|reduce[_ -]?scatter|all[_ -]?(?:to|2)[_ -]?all|broadcast|bcast"
    r"|reduce|gather|scatter|send[_ -]?recv"
)
_PROGRAM = re.compile(rf"(?<![a-z])({_COLLECTIVE_NAMES}|hypercube|alltoallv)_perf")
_COLLECTIVES_BY_LETTERS: dict[str, CollectiveType] = {name.replace("_", ""): name for name in COLLECTIVE_TYPES}


@dataclass(frozen=True, slots=True)
class NcclLog:
    """The measured times of one collective. `rows` has the out-of-place times by size, without any rows of size 0."""

    file: str
    collective: CollectiveType
    ranks: int
    rows: tuple[Timing, ...]


def recognises(file: RawFile) -> bool:
    return _is_a_log(file.source)


def read(file: RawFile) -> NcclLog:
    return _parse(file.source, None, None)


def read_nccl_log(
    content: bytes | str, file: str | PurePath, collective: CollectiveType | None = None, ranks: int | None = None
) -> NcclLog | None:
    """Read a log, or return None if the content is not an nccl-tests log. Raises InputError for a bad log.

    Give `collective` and `ranks` for an excerpt that does not state them.
    """
    source = Source.of(content, str(file))
    return _parse(source, collective, ranks) if source and _is_a_log(source) else None


def load_nccl_log(path: str | Path, collective: CollectiveType | None = None, ranks: int | None = None) -> NcclLog:
    """Read a file as `read_nccl_log` does. Raises InputError if it is not a log."""
    if log := read_nccl_log(read_bytes(Path(path)), path, collective, ranks):
        return log
    cause = "is not an nccl-tests log: it has no table of size, time, algbw and busbw"
    raise InputError(Problem(str(path), 1, "", cause))


def _parse(source: Source, collective: CollectiveType | None, ranks: int | None) -> NcclLog:
    lines = source.lines()
    rows = _rows(source, lines)
    # A last row that ends at busbw may have lost digits, so infer the rank count from the complete rows.
    is_cut = not rows[-1][1]["rest"] and len(rows) > 1 and rows[-2][1]["rest"]
    line, fastest = max(rows[:-1] if is_cut else rows, key=lambda row: _NUMBER(row[1]["algbw"]))
    ranks = ranks or _listed_ranks(lines)
    collective = collective or _collective(source, lines, line, fastest, ranks)
    rank_counts = _rank_counts(fastest, collective)
    if ranks is None and len(rank_counts) != 1:
        raise source.error(
            line, "the log lists no ranks, and its rows do not show how many there were; give --ranks", "ranks"
        )
    if (ranks := ranks or rank_counts[0]) not in rank_counts:
        cause = f"its ratio to algbw is not that of {collective} on {ranks} ranks; give --collective or --ranks"
        raise source.error(line, cause, "busbw")
    return NcclLog(source.file, collective, ranks, tuple(sorted(_timing(row) for _, row in rows)))


def _timing(row: re.Match[str]) -> Timing:
    return Timing(int(BYTES(row["size"])), _NUMBER(row["time"]) * _NS_PER_US)


def _is_a_log(source: Source) -> bool:
    # Debug output can push the table far down, so its heading is looked for in the whole file.
    at = source.text.find("algbw")
    near = Source(source.text[max(at - 400, 0) : at + 400], source.file).head() if at >= 0 else ""
    head = source.head()
    if _HEADER.search(near):
        return True
    return any(word in head for word in ("float", "half", "int", "double", "algbw")) and bool(
        _HEADER.search(head) or any(map(_ROW.search, head[:16_384].split("\n")))
    )


def _rows(source: Source, lines: list[str]) -> list[tuple[int, re.Match[str]]]:
    rows: list[tuple[int, re.Match[str]]] = []
    broken = ""  # the start of a row that a debug message cut in two
    for number, text in enumerate(lines, start=1):
        if _HEADER.search(text) and rows:
            raise source.error(number, "a second run starts here; put each run in its own file")
        if broken and not _STARTED_ROW.search(text) and (end := _ROW_END.search(text)):
            text, broken = f"{broken} {end[0]}", ""
        if row := _ROW.search(text):
            nbytes, time_ns = _timing(row)
            if nbytes:
                if not time_ns or abs(nbytes / time_ns - _NUMBER(row["algbw"])) > 0.06 * nbytes / time_ns + 0.01:
                    raise source.error(
                        number, f"{row['algbw']} GB/s is not {nbytes} bytes in {row['time']} us", "algbw"
                    )
                rows.append((number, row))
        elif start := _STARTED_ROW.search(text):
            if "NCCL" in text:
                broken = start[0]
            elif not any(map(_ROW.search, lines[number:])):
                break  # the run was cut short here
            else:
                cause = f"expected time, algbw and busbw, found {quoted(text[start.end() :].strip())}"
                raise source.error(number, cause, "time")
    if not rows:
        header = next((number for number, text in enumerate(lines, start=1) if _HEADER.search(text)), 1)
        raise source.error(header, "the table has no complete row with a size above 0", "size")
    return rows


def _listed_ranks(lines: list[str]) -> int | None:
    """Count the ranks in the log's device list. If the run is split into groups, count those of the first group."""
    groups: dict[str | None, set[int]] = {}
    for text in lines:
        if listed := _RANK.search(text):
            groups.setdefault(listed[2], set()).add(int(listed[1]))
    first = next(iter(groups.values()), None)
    # A pasted list often has its middle left out.
    return None if first is None else len(first) if len(groups) > 1 else max(first) + 1


def _collective(source: Source, lines: list[str], line: int, row: re.Match[str], ranks: int | None) -> CollectiveType:
    """Identify the collective from the program's name, or else from the columns and the file's name."""
    if programs := [found[1] for text in lines[:line] if "_perf" in text and (found := _PROGRAM.search(text))]:
        if named := _collective_named(programs[-1]):
            return named
        raise source.error(
            line, f"this log measures {programs[-1]}, and aisim runs only {', '.join(COLLECTIVE_TYPES)}", "collective"
        )
    reduces, rooted = row["redop"] not in (None, "none"), int(row["root"] or -1) >= 0
    kinds: dict[tuple[bool, bool], list[CollectiveType]] = {
        (True, False): ["all_reduce", "reduce_scatter"],
        (False, False): ["all_gather", "alltoall"],
        (False, True): ["broadcast", "gather", "scatter"],
        (True, True): ["reduce"],
    }
    possible = [
        kind
        for kind in kinds.get((reduces, rooted), ())
        if (counts := _rank_counts(row, kind)) and (ranks is None or ranks in counts)
    ]
    in_name = re.search(_COLLECTIVE_NAMES, PurePath(source.file).name.lower())
    named = _collective_named(in_name[0]) if in_name else None
    # sendrecv prints a redop, and a busbw equal to algbw. So does an all-reduce of two ranks, which is more common.
    if not rooted and (named == "sendrecv" or not possible) and _rank_counts(row, "sendrecv"):
        return "sendrecv"
    if len(possible) == 1:
        return possible[0]
    if named and named in possible:
        return named
    if "broadcast" in possible:  # a gather or scatter prints the same busbw only among hundreds of ranks
        return "broadcast"
    if possible == ["all_gather", "alltoall"]:
        # Old versions print a redop heading over an empty column only for alltoall.
        # New versions print N/A for the in-place check of alltoall.
        checks = (row["rest"] or "").split()[:5:4]
        if row["redop"] is None and (header := next(filter(None, map(_HEADER.search, lines)), None)):
            return "alltoall" if "redop" in header[0] else "all_gather"
        if len(checks) == 2 and checks[0] != "N/A":
            return "alltoall" if checks[1] == "N/A" else "all_gather"
    doubt = f"may time {' or '.join(possible)}" if possible else "fits none of the collectives that aisim runs"
    raise source.error(
        line, f"this log {doubt}; put the collective in the file's name, or give --collective", "collective"
    )


def _collective_named(text: str) -> CollectiveType | None:
    return _COLLECTIVES_BY_LETTERS.get(re.sub("[_ -]", "", text).replace("2", "to").replace("bcast", "broadcast"))


def _bounds(printed: str, may_be_cut: bool = False) -> tuple[float, float]:
    """Return the range of values that would print as this number. With `may_be_cut`, it may have lost digits."""
    number = in_unit(printed, "")
    last_digit = 10.0 ** int(number.as_tuple().exponent)
    return float(number) - last_digit / 2, float(number) + last_digit * (1 if may_be_cut else 0.5)


def _rank_counts(row: re.Match[str], collective: CollectiveType) -> range:
    """Return the rank counts that explain the row's ratio of busbw to algbw, within the printed precision."""
    (min_algbw, max_algbw), (min_busbw, max_busbw) = _bounds(row["algbw"]), _bounds(row["busbw"], not row["rest"])
    counts = range(1, 2**24)
    low, high = min_busbw / max_algbw, max_busbw / max(min_algbw, 1e-12)
    factor = partial(bus_factor, collective)
    return counts[bisect_left(counts, low, key=factor) : bisect_right(counts, high, key=factor)]
