"""Traffic that other tools recorded, opened as workloads."""

from aisim_gui.formats.traces.registry import Capture, read_capture
from aisim_gui.formats.traces.tiles import DEFAULT_CHIP, has_tiles

__all__ = ["DEFAULT_CHIP", "Capture", "has_tiles", "read_capture"]
