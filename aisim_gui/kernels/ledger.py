"""The accuracy ledger: an append-only file with one JSON record per line."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import Timeout
from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict

from aisim_gui.kernels.bindings import BINDINGS
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.documents import read_bytes
from aisim_gui.spec.files.locking import acquire_lock

PROTOCOL_VERSION = 1
_LOCK_TIMEOUT_S = 30


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class CaseError(_Entry):
    """The error on one test shape. If there is a `fault`, such as a NaN in the output, `abs` and `rel` are None."""

    case: str
    abs: float | None
    rel: float | None
    fault: str | None = None


class Evidence(_Entry):
    op: str
    bound: float
    measured_worst: float | None
    reference: str
    metric: str
    input_range: tuple[float, float]
    adapter: str
    harness: str
    cases: tuple[CaseError, ...]


class ClaimRecord(_Entry):
    kernel_ref: str
    backend: str
    dtypes: tuple[str, str]
    kernel_revision_hash: str
    claim: str
    result: Literal["pass", "fail"]
    verified_at: str
    protocol_version: int = PROTOCOL_VERSION
    evidence: Evidence

    @property
    def is_stale(self) -> bool:
        """Whether the kernel has been changed or removed since this record was written."""
        kernel = BINDINGS.get((self.evidence.op, self.dtypes, self.backend))
        return kernel is None or kernel.revision_hash != self.kernel_revision_hash


@dataclass(frozen=True)
class Ledger:
    """A ledger's records. `damaged` has the numbers of the unreadable lines, such as a killed writer leaves."""

    path: Path
    records: list[ClaimRecord]
    damaged: list[int]


def ledger_path() -> Path:
    return user_data_path("aisim", appauthor=False) / "ledger.jsonl"


def append_records(path: Path, records: Sequence[ClaimRecord]) -> None:
    lines = "".join(f"{record.model_dump_json()}\n" for record in records).encode()
    if path.suffix != ".jsonl" and path.is_file() and (content := read_bytes(path)) and b'{"kernel_ref"' not in content:
        raise InputError(Problem(str(path), 0, "", "holds something other than a ledger; choose another name"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            cleanup.callback(acquire_lock(Path(f"{path}.lock"), _LOCK_TIMEOUT_S).release)
            file = cleanup.enter_context(path.open("a+b"))
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            lacks_line_end = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * lacks_line_end + lines)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        cause = "another program keeps it locked" if isinstance(error, Timeout) else error.strerror
        raise InputError(Problem(str(path), 0, "", f"cannot be written: {cause}")) from None


def read_ledger(path: Path) -> Ledger:
    """Read a ledger, oldest record first. Raises InputError for a record from a newer protocol."""
    ledger = Ledger(path, [], [])
    for number, line in enumerate(read_bytes(path).splitlines() if path.exists() else (), start=1):
        try:
            written = json.loads(line)
            if (version := written["protocol_version"]) <= PROTOCOL_VERSION:
                ledger.records.append(ClaimRecord.model_validate(written))
                continue
        except (ValueError, KeyError, TypeError, RecursionError):
            ledger.damaged.extend([number] * bool(line.strip()))
            continue
        cause = f"{version} is newer than this aisim, which reads {PROTOCOL_VERSION}; upgrade aisim"
        raise InputError(Problem(str(path), number, "protocol_version", cause))
    return ledger
