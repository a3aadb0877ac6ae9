"""The accuracy ledger: a file of JSON records, one to a line, which is only ever added to."""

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
_PATIENCE_S = 30


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class CaseError(_Entry):
    """With a `fault`, such as a NaN, there is no error to give."""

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
        """Whether the kernel has changed, or gone, since."""
        kernel = BINDINGS.get((self.evidence.op, self.dtypes, self.backend))
        return kernel is None or kernel.revision_hash != self.kernel_revision_hash


@dataclass(frozen=True)
class Ledger:
    """`damaged` are the numbers of lines that hold no record, as when a writer was killed."""

    path: Path
    records: list[ClaimRecord]
    damaged: list[int]


def ledger_path() -> Path:
    return user_data_path("aisim", appauthor=False) / "ledger.jsonl"


def append_records(path: Path, records: Sequence[ClaimRecord]) -> None:
    lines = "".join(f"{record.model_dump_json()}\n" for record in records).encode()
    if path.suffix != ".jsonl" and path.is_file() and (held := read_bytes(path)) and b'{"kernel_ref"' not in held:
        raise InputError(Problem(str(path), 0, "", "holds something other than a ledger; choose another name"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held_open:
            held_open.callback(acquire_lock(Path(f"{path}.lock"), _PATIENCE_S).release)
            file = held_open.enter_context(path.open("a+b"))
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            is_torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_torn + lines)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        cause = "another program keeps it locked" if isinstance(error, Timeout) else error.strerror
        raise InputError(Problem(str(path), 0, "", f"cannot be written: {cause}")) from None


def read_ledger(path: Path) -> Ledger:
    """The oldest first. Raises InputError for a record of a newer protocol."""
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
