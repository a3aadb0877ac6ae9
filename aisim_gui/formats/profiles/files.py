"""Opening a profiler trace: one file, or the files of a job's ranks, gzipped or not."""

import gzip
import re
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO, cast

from aisim_gui.formats.profiles.chakra import read_chakra
from aisim_gui.formats.profiles.joining import joined
from aisim_gui.formats.profiles.kineto import read_kineto
from aisim_gui.formats.profiles.rank_graph import RankGraph
from aisim_gui.formats.profiles.recognition import GZIP_MAGIC, format_of
from aisim_gui.formats.raw_file import RawFile
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.profile import Profile
from aisim_gui.spec.system import MAX_GPUS
from aisim_gui.spec.workload.entry_reader import MAX_TRANSACTIONS

MAX_TRACE_BYTES = 2**30  # for each file, after gunzip
_PIECE_BYTES = 2**23
_LOADING_SHARE = 0.1  # of the time that reading takes
_FORMATS = {"kineto": ("PyTorch profiler trace", read_kineto), "chakra": ("Chakra trace", read_chakra)}
_RANK_IN_NAME = re.compile(r"\.([0-9]{1,6})\.et(?:\.gz)?$|rank[-_]?([0-9]{1,6})(?![0-9])", re.IGNORECASE)
_EXPECTED = "give a PyTorch profiler trace (.json or .json.gz) or a Chakra trace (.et)"

Progress = Callable[[float], None]


class RepeatedRankError(InputError):
    """Two files hold the same rank, so they are not one job."""


def read(file: RawFile) -> Profile:
    if not (file.is_on_disk and file.path.is_dir()):
        return read_ranks([file], file.progress)
    try:
        paths = sorted(path for path in file.path.iterdir() if path.is_file() and not path.name.startswith("."))
    except OSError as error:
        raise InputError(Problem(str(file.path), 0, "", f"cannot be read: {error.strerror}")) from None
    formats = {path: format_of(RawFile(path)) for path in paths}
    # A converter leaves Chakra's files beside the PyTorch traces that they came from, which tell more.
    wanted = next((each for each in _FORMATS if each in formats.values()), None)
    if wanted is None:
        raise InputError(Problem(str(file.path), 0, "", f"is a folder that holds no trace; {_EXPECTED}"))
    others = sum(found != wanted for found in formats.values())
    notes = [f"Passed over {counted(others, 'other file')} in the folder."] * bool(others)
    return read_ranks([RawFile(path) for path in paths if formats[path] == wanted], file.progress, notes)


@collection_paused()
def read_ranks(files: Sequence[RawFile], progress: Progress, notes: Sequence[str] = ()) -> Profile:
    """Read files of one format, which each hold a rank of one job. Raises InputError."""
    graphs: dict[int, RankGraph] = {}
    paths: dict[int, Path] = {}
    format_name, count = "", 0
    for number, file in enumerate(sorted(files, key=_by_numbers_in_name)):
        format_name, graph = _read_rank(file, _part_of(progress, number / len(files), 1 / len(files)))
        rank = _rank_of(file.path, graph, number)
        if rank in graphs:
            cause = f"holds rank {rank}, as {paths[rank].name} does; open one file for each rank of one run"
            raise RepeatedRankError(Problem(str(file.path), 0, "", cause))
        graphs[rank], paths[rank] = graph, file.path
        if (count := count + len(graph.operations) + 2 * len(graph.messages)) > MAX_TRANSACTIONS:
            cause = f"brings the trace past the limit of {MAX_TRANSACTIONS:,} operations; open fewer ranks or steps"
            raise InputError(Problem(str(file.path), 0, "", cause))
        vars(file).pop("first_bytes", None)  # a thousand ranks' would add up
    whole = files[0].path if len(files) == 1 else files[0].path.parent
    return joined(dict(sorted(graphs.items())), format_name, str(whole), list(notes))


def _read_rank(file: RawFile, progress: Progress) -> tuple[str, RankGraph]:
    if (found := format_of(file)) not in _FORMATS:
        cause = (
            "is an execution trace in JSON, which has no GPU times"
            if found
            else "is gzipped, and is damaged or holds no profiler trace"
        )
        raise InputError(Problem(str(file.path), 0, "", f"{cause}; {_EXPECTED}"))
    format_name, reader = _FORMATS[found]
    content = _content(file, _part_of(progress, 0, _LOADING_SHARE))
    return format_name, reader(content, str(file.path), _part_of(progress, _LOADING_SHARE, 1 - _LOADING_SHARE))


def _by_numbers_in_name(file: RawFile) -> str:
    """Put worker2 before worker10, since a file that tells no rank takes its position."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), file.path.name)


def _rank_of(path: Path, graph: RankGraph, position: int) -> int:
    if graph.rank is not None:
        return graph.rank
    named = _RANK_IN_NAME.search(path.name)
    return min(int(named[1] or named[2]), MAX_GPUS - 1) if named else position


def _content(file: RawFile, progress: Progress) -> bytearray:
    content, is_gzipped = bytearray(), file.first_bytes.startswith(GZIP_MAGIC)
    with file.open() as stored:
        size = stored.seek(0, 2)
        stored.seek(0)
        stream = cast(BinaryIO, gzip.GzipFile(fileobj=stored)) if is_gzipped else stored
        try:
            while max(size, len(content)) <= MAX_TRACE_BYTES:
                if not (piece := stream.read(_PIECE_BYTES)):
                    return content
                content += piece
                progress(stored.tell() / size)
            limit = f"the limit of {MAX_TRACE_BYTES / 2**30:g} GiB for a trace"
            cause = f"{'expands' if is_gzipped else 'is'} past {limit}; record fewer steps, or leave out with_stack"
        except EOFError:
            cause = "is cut off before its end; copy or export the trace again"
        except (gzip.BadGzipFile, zlib.error):
            cause = "is a damaged gzip file; copy or export the trace again"
        except OSError as error:
            cause = f"cannot be read: {error.strerror}"
    raise InputError(Problem(str(file.path), 0, "", cause))


def _part_of(progress: Progress, first: float, share: float) -> Progress:
    return lambda fraction: progress(first + fraction * share)
