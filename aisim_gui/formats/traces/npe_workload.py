"""The workload JSON of tt-npe, Tenstorrent's NoC estimator: phases of transfers, in cycles and coordinates."""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.traces.tiles import MULTICAST_KEYS, NETWORKS, Tile, TiledWorkload
from aisim_gui.spec.core.errors import Problems
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Count, Number, Whole
from aisim_gui.spec.core.validation import Spec, record_in, records_in, validate
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.workload import Workload

_LARGEST_SIZE = 10**18
_LEAST_RATE = 0.001
_MAX_PACED_PARTS = 16
_Coordinate = Annotated[Whole | None, BeforeValidator(lambda value: None if value in ("-1", "-1.0") else value)]


class _Theirs(Spec):
    model_config = ConfigDict(extra="ignore")


class _Golden(_Theirs):
    cycles: Number | None = None


class _Transfer(_Theirs):
    packet_size: Count
    num_packets: Count
    src_x: Whole
    src_y: Whole
    dst_x: _Coordinate = None
    dst_y: _Coordinate = None
    mcast_start_x: _Coordinate = None
    mcast_start_y: _Coordinate = None
    mcast_end_x: _Coordinate = None
    mcast_end_y: _Coordinate = None
    noc_type: Literal["NOC_0", "NOC_1"]
    phase_cycle_offset: Number = 0.0
    injection_rate: Number | None = None
    device_id: Whole | None = None

    @property
    def target(self) -> Tile | None:
        return None if self.dst_x is None or self.dst_y is None else (self.dst_x, self.dst_y)

    @property
    def corners(self) -> tuple[Tile, Tile] | None:
        left, top, right, bottom = values = [getattr(self, key) for key in MULTICAST_KEYS]
        return None if None in values else ((left, top), (right, bottom))

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if self.target is None and self.corners is None:
            raise ValueError(f"give dst_x and dst_y, or all of {', '.join(MULTICAST_KEYS)}")
        if self.packet_size * self.num_packets > _LARGEST_SIZE:
            raise ValueError(f"packet_size × num_packets is past the limit of {_LARGEST_SIZE:.0e} bytes")
        if 0 < (self.injection_rate or 0) < _LEAST_RATE:
            raise ValueError(f"injection_rate must be at least {_LEAST_RATE} B per cycle, or 0 for the tile's own")
        return self


@dataclass(frozen=True, eq=False)
class NpeWorkload:
    """Each of `phases` holds its transfers, with their lines."""

    file: str
    phases: list[list[tuple[_Transfer, int]]]
    measured_cycles: float | None
    format_name: str = "tt-npe workload"

    @property
    def notes(self) -> tuple[str, ...]:
        if (count := sum(map(bool, self.phases))) < 2:
            return ()
        return (f"the {count:,} phases run one after another, whereas tt-npe starts all phases at once",)

    def workload(self, topology: Topology, closed_loop: bool = False) -> Workload:
        """A phase always starts at the simulated end of the one before, so `closed_loop` changes nothing."""
        made, problems, previous = TiledWorkload(self.file, topology), Problems(), None
        last = max(number for number, phase in enumerate(self.phases) if phase)
        for number, phase in enumerate(self.phases):
            names = []
            for position, (transfer, line) in enumerate(phase):
                with problems.gathered():
                    names += _add(made, f"phase{number}.transfer{position}", transfer, line, previous)
            measured_ns = made.ns(self.measured_cycles) if number == last and self.measured_cycles else None
            if names and (number < last or measured_ns):
                previous = made.add(f"phase{number}", "barrier", phase[0][1], after=names, measured_end_ns=measured_ns)
        problems.raise_if_any()
        return made.workload(f"A {self.format_name}", self.notes)


def read(file: RawFile) -> NpeWorkload:
    source = file.source
    document, problems = parse_document(source.text, source.file), Problems()
    phases = [_transfers(phase, problems) for phase in records_in(document, "phases")]
    with problems.gathered():
        golden = validate(_Golden, record_in(document, "golden_result"))
    problems.raise_if_any()
    if not any(phases):
        raise document.error("phases", "holds no transfers")
    (first, _), *others = (each for phase in phases for each in phase)
    for transfer, line in others:
        if (device := transfer.device_id or 0) != (first.device_id or 0):
            cause = (
                f"devices {first.device_id or 0} and {device} both send, and a run has one chip; give each its own file"
            )
            raise source.error(line, cause, "device_id")
    return NpeWorkload(source.file, phases, golden.cycles)


def _transfers(phase: Record, problems: Problems) -> list[tuple[_Transfer, int]]:
    transfers = []
    if "transfers" not in phase:
        problems.add(phase.error("transfers", "is required"))
    for written in records_in(phase, "transfers"):
        with problems.gathered():
            transfers.append((validate(_Transfer, written), written.line))
    return transfers


def _add(made: TiledWorkload, name: str, transfer: _Transfer, line: int, previous_phase: str | None) -> list[str]:
    """Add the transactions that stand for a transfer, and return their ids."""
    sender, network = (transfer.src_x, transfer.src_y), NETWORKS[transfer.noc_type]
    dst: str | list[str]
    if transfer.target:
        kind, dst = "dma", made.endpoint(transfer.target, line, "dst_x")
    else:
        assert transfer.corners is not None
        kind, dst = "multicast", made.workers_between(transfer.corners, sender, line)
    src, names = made.endpoint(sender, line, "src_x"), []
    parts = _parts(transfer, made.send_rate(sender, network))
    for number, (nbytes, cycles) in enumerate(parts):
        offset_ns = made.ns(transfer.phase_cycle_offset + cycles)
        timing = {"after": [previous_phase], "delay_ns": offset_ns} if previous_phase else {"at_ns": offset_ns}
        keys = {"src": src, "dst": dst, "nbytes": nbytes, "packet_bytes": transfer.packet_size, "network": network}
        names.append(made.add(name if len(parts) == 1 else f"{name}.part{number}", kind, line, **keys, **timing))
    return names


def _parts(transfer: _Transfer, send_rate: float) -> list[tuple[int, float]]:
    """Split a transfer whose injection rate is below the tile's into sizes and start cycles that keep to that rate."""
    packets, rate = transfer.num_packets, transfer.injection_rate
    if not rate or rate >= send_rate or math.isclose(rate, send_rate):
        return [(packets * transfer.packet_size, 0.0)]
    count = min(packets, _MAX_PACED_PARTS)
    sent = [packets * number // count * transfer.packet_size for number in range(count + 1)]
    # Each part starts so late that, at the tile's own rate, its last byte leaves on time.
    return [(after - before, after / rate - (after - before) / send_rate) for before, after in itertools.pairwise(sent)]
