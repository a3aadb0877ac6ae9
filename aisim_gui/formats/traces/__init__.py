"""Traffic that other tools recorded, opened as workloads. Each format has a row in `formats.readers`."""

from pathlib import Path

from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.traces.capture import Capture, is_noc_trace, is_npe_workload
from aisim_gui.formats.traces.tiles import DEFAULT_CHIP, has_tiles

__all__ = ["DEFAULT_CHIP", "Capture", "has_tiles", "read_capture"]


def read_capture(content: bytes, file: str) -> Capture | None:
    """Read a Tenstorrent capture, or return None. `design.loading.identify_workload` reads every recorded format."""
    raw = RawFile(Path(file), content)
    if not (is_noc_trace(raw) or is_npe_workload(raw)):
        return None
    from aisim_gui.formats.traces import noc_trace, npe_workload

    return noc_trace.read(raw) if is_noc_trace(raw) else npe_workload.read(raw)
