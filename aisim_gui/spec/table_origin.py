"""Finding a system's tables, and the file that holds the figures which they were measured at."""

import difflib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import parse_document, read_bytes
from aisim_gui.spec.files.text import decode_text

MEASURED_ON = "measured_on.yaml"
_LARGEST_SYSTEM_BYTES = 2**16
_LEAST_LIKENESS = 0.75


def tables_folder(system_path: Path, data_dir: str) -> Path:
    """Resolve `data_dir`. A copy of a bundled file that left its tables behind still finds them."""
    own, name = system_path.parent / data_dir, Path(data_dir).name
    with suppress(OSError):  # which reading the tables then reports
        if Path(data_dir).parts == ("data", name) and not own.exists() and (original := bundled("system").get(name)):
            return original.parent / data_dir
    return own


def folder_meant(system_path: Path, data_dir: str) -> str | None:
    """For a `data_dir` that does not exist, a similar one that does."""
    with suppress(OSError, ValueError):
        if tables_folder(system_path, data_dir).exists():
            return None
        typed = Path(data_dir)
        above = next((folder for folder in typed.parents if (system_path.parent / folder).is_dir()), Path())
        missing, *below = typed.relative_to(above).parts
        beside = (above.joinpath(each.name, *below) for each in (system_path.parent / above).iterdir())
        # name as typed -> what it might have been -> the `data_dir` that results
        options = (
            (missing, {path.parts[len(above.parts)]: path for path in beside if (system_path.parent / path).is_dir()}),
            (typed.name, {name: Path("data", name) for name in bundled("system")}),
        )
        for name, folders in options:
            # b300_sxm.yaml with data/b300_sxm is another product than b200_sxm.
            is_own = name == system_path.stem
            alike = [each for each in folders if not is_own or re.findall(r"\d+", each) == re.findall(r"\d+", name)]
            for meant in difflib.get_close_matches(name.lower(), sorted(alike), n=1, cutoff=_LEAST_LIKENESS):
                return folders[meant].as_posix()
    return None


def has_collectives_table(data_dir: Path) -> bool:
    with suppress(OSError, ValueError):
        return any(any(data_dir.glob(f"{family}*/*/*ccl_perf.*")) for family in ("comm/", ""))
    return False


def origin_files(data_dir: Path) -> list[Path]:
    """List the system files whose figures the tables may have been measured at, the likeliest first.

    That is the folder's own record, else the file that is shipped beside it under its name, else each file beside it
    that uses it. A copy is newer than its original, so the oldest of those comes first.
    """
    with suppress(OSError, RuntimeError, ValueError):  # a folder that cannot be read has no tables either
        if (data_dir / MEASURED_ON).is_file():
            return [data_dir / MEASURED_ON]
        if not any(any(data_dir.glob(f"{folders}/*_perf.*")) for folders in ("*/*", "*/*/*")):
            return []
        real = data_dir.resolve()
        folders = dict.fromkeys(folder.resolve() for each in (real, data_dir) for folder in (each, *each.parents[:2]))
        if shipped := next(_using(real, [folder / f"{real.name}.yaml" for folder in folders]), None):
            return [shipped]
        beside = [path for folder in folders for suffix in ("yaml", "yml") for path in folder.glob(f"*.{suffix}")]
        return sorted(_using(real, beside), key=lambda path: (path.stat().st_mtime_ns, len(path.name), path))
    return []


def _using(data_dir: Path, paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        with suppress(OSError, InputError):  # another file's mistakes are not this system's
            if path.is_file() and path.stat().st_size <= _LARGEST_SYSTEM_BYTES:
                text = decode_text(read_bytes(path), str(path))
                named = parse_document(text, str(path)).get("data_dir") if "data_dir" in text else None
                if isinstance(named, str) and (path.parent / named).resolve() == data_dir:
                    yield path
