"""Parses the Tenstorrent profiler's NoC trace into each processor's events. A stamp is a timestamp, in cycles."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from aisim_gui.formats.source import Source
from aisim_gui.formats.traces.json_array import JsonArray
from aisim_gui.formats.traces.tiles import MULTICAST_KEYS, NETWORKS, Tile
from aisim_gui.spec.core.errors import InputError, Problems, quoted, suggestion
from aisim_gui.spec.core.units import Quantity

# A `wait` is a barrier whose end the profiler never records. `set_id` starts a batch with one transaction id.
Action = Literal[
    "transfer", "multicast", "set_state", "with_state", "set_id", "barrier_start", "barrier_end", "wait", "other"
]

_MAX_STAMP = 2**64
_MAX_INTEGER = 10**18


class Processor(NamedTuple):
    tile: Tile
    name: str


class NocEvent(NamedTuple):
    """An event that a processor issued.

    `direction` is read, write, or full for both. `target` is the remote tile. `corners` bound a multicast's rectangle.
    """

    stamp: int
    line: int
    action: Action
    direction: str
    network: str | None = None
    target: Tile | None = None
    nbytes: int = 0
    corners: tuple[Tile, Tile] | None = None
    posted: bool = False
    linked: bool | None = None  # None if the trace does not say


@dataclass
class Recording:
    """The events of a trace, by processor.

    `completions` has the stamps at which barriers ended, by direction. These are measured results, not inputs, so they
    do not count towards `issued` or `first_stamp`.
    """

    first_stamp: int = _MAX_STAMP
    issued: dict[Processor, list[NocEvent]] = field(default_factory=lambda: defaultdict(list))
    completions: dict[tuple[Processor, str], list[int]] = field(default_factory=lambda: defaultdict(list))
    not_simulated: Counter[str] = field(default_factory=Counter)
    sizes: Counter[int] = field(default_factory=Counter)  # how many events give each num_bytes
    cut_at_line: int = 0


def read_recording(source: Source) -> Recording:
    parser, array, problems = _EventParser(source), JsonArray(source), Problems()
    with problems.gathered():
        for position, (line, item) in enumerate(array):
            if not position and isinstance(item, dict) and not item.keys() & {"proc", "sx", "timestamp"}:
                raise source.error(
                    line, "is a JSON array but not a NoC trace, whose events have proc, sx and timestamp"
                )
            try:
                parser.add_event(item, line)
            except InputError as error:
                problems.add(error)
    problems.raise_if_any()
    recording = parser.recording
    recording.cut_at_line = array.cut_at_line
    for events in recording.issued.values():
        events.sort(key=lambda event: event.stamp)
    for stamps in recording.completions.values():
        stamps.sort()
    return recording


@cache
def _classify(event_type: str) -> tuple[Action, str]:
    direction, _, rest = event_type.lower().partition("_")
    if (direction, rest) == ("full", "barrier"):
        return "wait", direction
    if direction in ("read", "write"):
        if rest == "barrier_with_trid":
            return "wait", direction
        if rest == "set_trid":
            return "set_id", direction
        if rest in ("", "with_trid"):
            return "transfer", direction
        if (direction, rest) == ("write", "multicast"):
            return "multicast", direction
        for action in ("set_state", "with_state", "barrier_start", "barrier_end"):
            if action in rest:
                return action, direction
    return "other", ""


@cache
def _processor_name(written: str) -> str:
    """Normalise a name. Otherwise two spellings would be two processors, and barriers would miss their transfers."""
    return unicodedata.normalize("NFKC", written).strip().strip(".").lower()


def _flag(value: object) -> bool | None:
    return None if value is None else str(value).lower() in ("true", "1", "1.0")


class _EventParser:
    def __init__(self, source: Source) -> None:
        self.recording = Recording()
        self._source = source
        self._device: object = None

    def add_event(self, item: object, line: int) -> None:
        if not isinstance(item, dict):
            raise self._source.error(line, f"expected an event with keys and values, found {quoted(item)}")
        recording, event_type = self.recording, item.get("type")
        self._check_device(item, line)
        if event_type is None:
            if "zone" not in item:
                raise self._source.error(line, "is required, unless the event is a marker with a zone", "type")
            if str(item.get("zone_phase")).lower() not in ("end", "zone_end"):
                self._stamp(item, line)
            return
        if not isinstance(event_type, str):
            raise self._source.error(line, f"expected text, found {quoted(event_type)}", "type")
        action, direction = _classify(event_type)
        if not isinstance(name := item.get("proc"), str):
            raise self._source.error(line, "needs the name of a processor, such as NCRISC", "proc")
        processor = Processor((self._integer(item, "sx", line), self._integer(item, "sy", line)), _processor_name(name))
        if action == "barrier_end":
            if item.get("timestamp") is not None:
                stamp = self._integer(item, "timestamp", line, _MAX_STAMP)
                recording.completions[processor, direction].append(stamp)
            return
        if action == "other":
            recording.not_simulated[event_type] += 1
            if event_type.upper().endswith("_END"):  # the completion of some other kind of wait
                return
        recording.issued[processor].append(self._event(item, line, action, direction))

    def _event(self, item: dict[str, Any], line: int, action: Action, direction: str) -> NocEvent:
        stamp = self._stamp(item, line)
        if action in ("other", "barrier_start", "wait", "set_id"):
            return NocEvent(stamp, line, action, direction)
        # A SET_STATE event and its WITH_STATE events may each omit fields that the other gives.
        partial = action in ("set_state", "with_state")
        network = None if partial and item.get("noc") is None else self._network(item, line)
        nbytes = 0 if partial and item.get("num_bytes") is None else self._integer(item, "num_bytes", line)
        self.recording.sizes[nbytes] += 1
        posted, linked = (_flag(item.get(key)) for key in ("posted", "linked"))
        event = NocEvent(stamp, line, action, direction, network, None, nbytes, None, bool(posted), linked)
        if action == "multicast":
            left, top, right, bottom = (self._integer(item, key, line) for key in MULTICAST_KEYS)
            return event._replace(corners=((left, top), (right, bottom)))
        if partial and item.get("dx") in (None, -1, "-1"):
            return event
        return event._replace(target=(self._integer(item, "dx", line), self._integer(item, "dy", line)))

    def _stamp(self, item: dict[str, Any], line: int) -> int:
        stamp = self._integer(item, "timestamp", line, _MAX_STAMP)
        self.recording.first_stamp = min(self.recording.first_stamp, stamp)
        return stamp

    def _network(self, item: dict[str, Any], line: int) -> str:
        if (written := item.get("noc")) is None:
            raise self._source.error(line, "is required", "noc")
        if (network := NETWORKS.get(str(written).upper())) is None:
            raise self._source.error(line, f"unknown value {quoted(written)}" + suggestion(written, NETWORKS), "noc")
        return network

    def _integer(self, item: dict[str, Any], key: str, line: int, largest: int = _MAX_INTEGER) -> int:
        if isinstance(value := item.get(key), str):
            try:
                return int(Quantity(whole=True, largest=largest)(value))
            except ValueError as error:
                raise self._source.error(line, str(error), key) from None
        # A trace that was saved through a data frame may have 4096.0 for 4096.
        if (type(value) is int or (type(value) is float and value.is_integer())) and 0 <= value <= largest:
            return int(value)
        if value is None:
            raise self._source.error(line, "is required", key)
        raise self._source.error(line, f"expected a whole number from 0 to {largest:.2g}, found {quoted(value)}", key)

    def _check_device(self, item: dict[str, Any], line: int) -> None:
        device = item.get("src_device_id")
        if self._device is None:
            self._device = device
        elif device is not None and device != self._device:
            cause = f"devices {quoted(self._device)} and {quoted(device)} both issue events; use one file per device"
            raise self._source.error(line, cause, "src_device_id")
