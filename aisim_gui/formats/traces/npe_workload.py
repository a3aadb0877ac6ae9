"""Reads the workload JSON of tt-npe, Tenstorrent's NoC estimator: phases of transfers, in cycles and coordinates."""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.traces.tiles import MULTICAST_KEYS, NETWORKS, Tile, TileWorkloadBuilder
from aisim_gui.spec.core.errors import Problems
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Count, Number, Whole
from aisim_gui.spec.core.validation import Spec, record_in, records_in, validate
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.workload import Workload

_MAX_TRANSFER_BYTES = 10**18
_MIN_BYTES_PER_CYCLE = 0.001
_MAX_PACED_PARTS = 16
_Coordinate = Annotated[Whole | None, BeforeValidator(lambda value: None if value in ("-1", "-1.0") else value)]


class _NpeSpec(Spec):
    """A part of tt-npe's file. Keys that aisim does not use are ignored."""

    model_config = ConfigDict(extra="ignore")


class _GoldenResult(_NpeSpec):
    cycles: Number | None = None


class _Transfer(_NpeSpec):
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
        if self.packet_size * self.num_packets > _MAX_TRANSFER_BYTES:
            raise ValueError(f"packet_size × num_packets is past the limit of {_MAX_TRANSFER_BYTES:.0e} bytes")
        if 0 < (self.injection_rate or 0) < _MIN_BYTES_PER_CYCLE:
            raise ValueError(
                f"injection_rate must be at least {_MIN_BYTES_PER_CYCLE} B per cycle, or 0 for the tile's own rate"
            )
        return self


@dataclass(frozen=True, eq=False)
class NpeWorkload:
    """A parsed tt-npe workload. Each phase is a list of (transfer, line) pairs."""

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
        """Make the workload. `closed_loop` has no effect, as a phase always waits for the previous one to end."""
        builder, problems, previous = TileWorkloadBuilder(self.file, topology), Problems(), None
        last = max(number for number, phase in enumerate(self.phases) if phase)
        for number, phase in enumerate(self.phases):
            names = []
            for position, (transfer, line) in enumerate(phase):
                with problems.gathered():
                    names += _add_transfer(builder, f"phase{number}.transfer{position}", transfer, line, previous)
            measured_ns = builder.ns(self.measured_cycles) if number == last and self.measured_cycles else None
            if names and (number < last or measured_ns):
                previous = builder.add(
                    f"phase{number}", "barrier", phase[0][1], after=names, measured_end_ns=measured_ns
                )
        problems.raise_if_any()
        return builder.workload(f"A {self.format_name}", self.notes)


def read(file: RawFile) -> NpeWorkload:
    source = file.source
    document, problems = parse_document(source.text, source.file), Problems()
    phases = [_transfers(phase, problems) for phase in records_in(document, "phases")]
    with problems.gathered():
        golden = validate(_GoldenResult, record_in(document, "golden_result"))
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


def _add_transfer(
    builder: TileWorkloadBuilder, name: str, transfer: _Transfer, line: int, previous_phase: str | None
) -> list[str]:
    """Add the transactions that stand for a transfer, and return their ids."""
    sender, network = (transfer.src_x, transfer.src_y), NETWORKS[transfer.noc_type]
    dst: str | list[str]
    if transfer.target:
        kind, dst = "dma", builder.endpoint(transfer.target, line, "dst_x")
    else:
        assert transfer.corners is not None
        kind, dst = "multicast", builder.workers_between(transfer.corners, sender, line)
    src, names = builder.endpoint(sender, line, "src_x"), []
    parts = _paced_parts(transfer, builder.send_rate(sender, network))
    # tt-npe's transfers are streams of packets, with no commands, acknowledgements or set-up of their own.
    stream = {"issue_ns": 0.0, "posted": True, "linked": kind == "multicast" or None}
    for number, (nbytes, cycles) in enumerate(parts):
        offset_ns = builder.ns(transfer.phase_cycle_offset + cycles)
        timing = {"after": [previous_phase], "delay_ns": offset_ns} if previous_phase else {"at_ns": offset_ns}
        keys = {"src": src, "dst": dst, "nbytes": nbytes, "packet_bytes": transfer.packet_size, "network": network}
        part = name if len(parts) == 1 else f"{name}.part{number}"
        names.append(builder.add(part, kind, line, **keys, **stream, **timing))
    return names


def _paced_parts(transfer: _Transfer, send_rate: float) -> list[tuple[int, float]]:
    """Return a transfer's parts as (bytes, start cycle). It is split only to pace it below the tile's own rate."""
    packets, rate = transfer.num_packets, transfer.injection_rate
    if not rate or rate >= send_rate or math.isclose(rate, send_rate):
        return [(packets * transfer.packet_size, 0.0)]
    count = min(packets, _MAX_PACED_PARTS)
    sent = [packets * number // count * transfer.packet_size for number in range(count + 1)]
    # Each part is sent at the tile's own rate. It is delayed so that its last byte leaves when the paced one would.
    return [(after - before, after / rate - (after - before) / send_rate) for before, after in itertools.pairwise(sent)]
