"""Finding a system's measured tables, and the system file that they were measured on."""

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
_MAX_SYSTEM_FILE_BYTES = 2**16
_MIN_SIMILARITY = 0.75


def tables_folder(system_path: Path, data_dir: str) -> Path:
    """Resolve `data_dir`. A copy of a bundled system file that has no tables beside it gets the bundled tables."""
    own, name = system_path.parent / data_dir, Path(data_dir).name
    with suppress(OSError):  # reading the tables reports the error later
        if Path(data_dir).parts == ("data", name) and not own.exists() and (original := bundled("system").get(name)):
            return original.parent / data_dir
    return own


def folder_meant(system_path: Path, data_dir: str) -> str | None:
    """Suggest an existing folder with a similar name, if `data_dir` does not exist."""
    with suppress(OSError, ValueError):
        if tables_folder(system_path, data_dir).exists():
            return None
        typed = Path(data_dir)
        above = next((folder for folder in typed.parents if (system_path.parent / folder).is_dir()), Path())
        missing, *below = typed.relative_to(above).parts
        beside = (above.joinpath(each.name, *below) for each in (system_path.parent / above).iterdir())
        # Each option is (the name as typed, {a name that may have been meant: the resulting `data_dir`}).
        options = (
            (missing, {path.parts[len(above.parts)]: path for path in beside if (system_path.parent / path).is_dir()}),
            (typed.name, {name: Path("data", name) for name in bundled("system")}),
        )
        for name, folders in options:
            # b300_sxm.yaml with data/b300_sxm is a new product, and not a typo for b200_sxm.
            is_own = name == system_path.stem
            candidates = [
                each for each in folders if not is_own or re.findall(r"\d+", each) == re.findall(r"\d+", name)
            ]
            for meant in difflib.get_close_matches(name.lower(), sorted(candidates), n=1, cutoff=_MIN_SIMILARITY):
                return folders[meant].as_posix()
    return None


def has_collectives_table(data_dir: Path) -> bool:
    with suppress(OSError, ValueError):
        return any(any(data_dir.glob(f"{family}*/*/*ccl_perf.*")) for family in ("comm/", ""))
    return False


def origin_files(data_dir: Path) -> list[Path]:
    """List the system files that the tables may have been measured on, the most likely first.

    The first choice is the folder's `measured_on.yaml`. The second is a nearby system file that uses the folder and has
    its name. Otherwise, list every nearby file that uses the folder, oldest first, because a copy is newer than its
    original.
    """
    with suppress(OSError, RuntimeError, ValueError):  # a folder that cannot be read has no tables either
        if (data_dir / MEASURED_ON).is_file():
            return [data_dir / MEASURED_ON]
        if not any(any(data_dir.glob(f"{folders}/*_perf.*")) for folders in ("*/*", "*/*/*")):
            return []
        real = data_dir.resolve()
        folders = dict.fromkeys(folder.resolve() for each in (real, data_dir) for folder in (each, *each.parents[:2]))
        if shipped := next(_files_using(real, [folder / f"{real.name}.yaml" for folder in folders]), None):
            return [shipped]
        beside = [path for folder in folders for suffix in ("yaml", "yml") for path in folder.glob(f"*.{suffix}")]
        return sorted(_files_using(real, beside), key=lambda path: (path.stat().st_mtime_ns, len(path.name), path))
    return []


def _files_using(data_dir: Path, paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        with suppress(OSError, InputError):  # ignore mistakes in unrelated files
            if path.is_file() and path.stat().st_size <= _MAX_SYSTEM_FILE_BYTES:
                text = decode_text(read_bytes(path), str(path))
                named = parse_document(text, str(path)).get("data_dir") if "data_dir" in text else None
                if isinstance(named, str) and (path.parent / named).resolve() == data_dir:
                    yield path
