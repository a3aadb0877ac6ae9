"""Imports Tenstorrent's cluster descriptor: the chips, their Ethernet channels, and their links to the host."""

from typing import NamedTuple

from aisim_gui.formats.importers.assumptions import Assumptions
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.formats.importers.positions import graph_positions
from aisim_gui.formats.source import Source, has_key
from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Quantity, counted
from aisim_gui.spec.core.validation import record_in
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.topology import Point, Topology

NAME = "Tenstorrent cluster descriptor"

_CONNECTIONS = "ethernet_connections"
_WHOLE = Quantity(whole=True, largest=2**64)
_COORDINATE = Quantity(whole=True, largest=10_000)
_CHIP_MM = (12.0, 9.0)
_PITCH_MM = (20.0, 15.0)
_REMOTE_CONNECTIONS = "ethernet_connections_to_remote_devices"


class _Hardware(NamedTuple):
    name: str
    channel_bw: str
    pcie_generation: int
    pcie_bw: str


_WORMHOLE = _Hardware("Wormhole", "12.5 GB/s", 4, "24 GB/s")
_BLACKHOLE = _Hardware("Blackhole", "50 GB/s", 5, "48 GB/s")


def recognises(head: str) -> bool:
    return has_key(head, _CONNECTIONS) or (has_key(head, "arch") and has_key(head, "chips"))


def read(source: Source, assume: Assumptions) -> Topology:
    document, draft = parse_document(source.text, source.file), Draft(source)
    if _CONNECTIONS not in document:
        raise document.error(_CONNECTIONS, "is required; a single chip has []")
    archs, chips = record_in(document, "arch"), record_in(document, "chips")
    # Blackhole boards have no coordinates, so `chips` may be empty.
    lines = {_integer(part, key, key): part.line_of(key) for part in (archs, chips) for key in part}
    if not lines:
        raise document.error("chips", "lists no chips, and nor does arch")
    draft.make_room(document.line_of("chips"), nodes=len(lines), key="chips")
    arch_of = {_integer(archs, key, key): arch for key, arch in archs.items() if isinstance(arch, str)}
    is_blackhole = {arch.strip().lower() for arch in arch_of.values()} == {"blackhole"}
    hardware = _BLACKHOLE if is_blackhole else _WORMHOLE
    coordinates = {_integer(chips, key, key): _coordinates(chips, key) for key in chips}
    channel_lines = _channels(document, lines)
    several_shelves = len({at[2:] for at in coordinates.values()}) > 1
    names = {}
    for chip, pos_mm in _positions(sorted(lines), coordinates, list(channel_lines)).items():
        at = coordinates.get(chip)
        shelf = f"rack{at[2]}.shelf{at[3]}." if several_shelves and at else ""
        names[chip] = draft.node(
            f"{shelf}chip{chip}", "gpu", lines[chip], pos_mm, transit=True, size_mm=_CHIP_MM, note=arch_of.get(chip)
        )
    if channel_lines:
        reason = f"The file gives no rates; this is one {hardware.name} channel each way."
        channel_gbs = assume.bandwidth_gbs("ethernet_bw", hardware.channel_bw, reason)
        reason = "The file gives no latencies; this is the fixed part of a Wormhole hop, as tt-npe models it."
        latency_ns = assume.time_ns("ethernet_latency", "600 ns", reason)
        for (first, second), written in channel_lines.items():
            bw_gbs, note = channel_gbs.times(len(written)), counted(len(written), "Ethernet channel")
            keys = {"note": note, "dimension": _dimension(coordinates.get(first), coordinates.get(second))}
            draft.link(names[first], names[second], written[0], bw_gbs=bw_gbs, latency_ns=latency_ns, **keys)
    if isinstance(remote := document.get(_REMOTE_CONNECTIONS), list):
        lines_left_out = [document.line_of(_REMOTE_CONNECTIONS)] * len(remote)
        assume.note_left_out(lines_left_out, "Ethernet channel", "to other hosts' chips")
    _add_host(draft, assume, document, names, hardware)
    return draft.topology(NAME)


def _integer(record: Record, key: str, value: object, quantity: Quantity = _WHOLE) -> int:
    try:
        return int(quantity(value))
    except ValueError as error:
        raise record.error(key, str(error)) from None


def _known_chip(record: Record, key: str, value: object, chips: dict[int, int] | dict[int, str]) -> int:
    if (chip := _integer(record, key, value)) not in chips:
        raise record.error(key, f"chip {chip} is not under arch or chips" + suggestion(chip, map(str, chips)))
    return chip


def _coordinates(chips: Record, key: str) -> tuple[int, ...]:
    if not isinstance(values := chips[key], list) or len(values) != 4:
        raise chips.error(key, "expected four numbers: [x, y, rack, shelf]")
    return tuple(_integer(chips, key, value, _COORDINATE) for value in values)


def _dimension(first: tuple[int, ...] | None, second: tuple[int, ...] | None) -> int | None:
    """Return a link's routing dimension. Tenstorrent routes along y and then x. A link between shelves has none."""
    if not first or not second:
        return None
    axes = [axis for axis in range(len(first)) if first[axis] != second[axis]]
    return 0 if axes == [1] else 1 if axes == [0] else None


def _channels(document: Record, chips: dict[int, int]) -> dict[tuple[int, int], list[int]]:
    """Map each pair of connected chips to the lines of the connections between them."""
    entries = document[_CONNECTIONS] or []
    if not isinstance(entries, list):
        raise document.error(_CONNECTIONS, f"expected a list, found {quoted(entries)}")
    problems = Problems()
    pairs: dict[tuple[int, int], list[int]] = {}
    used: dict[tuple[int, int], tuple[tuple[int, int], int]] = {}  # chip and channel -> the other end, and the line
    for position, entry in enumerate(entries, start=1):
        with problems.gathered():
            # A third item may say whether the firmware routes over the connection.
            ends = [end for end in entry[:2] if isinstance(end, Record)] if isinstance(entry, list) else []
            if len(ends) != 2:
                raise document.error(_CONNECTIONS, f"entry {position} must be a pair of {{chip, chan}}")
            near, far = sorted(
                (_known_chip(end, "chip", end.get("chip"), chips), _integer(end, "chan", end.get("chan")))
                for end in ends
            )
            if near[0] == far[0]:
                raise ends[0].error("chip", f"joins chip {near[0]} to itself")
            if near in used and used[near][0] == far:  # the same cable, from its other end
                continue
            for end, other in ((near, far), (far, near)):
                if end in used:
                    cause = f"channel {end[1]} of chip {end[0]} is already connected, on line {used[end][1]}"
                    raise ends[0].error("chan", cause)
                used[end] = other, ends[0].line
            pairs.setdefault((near[0], far[0]), []).append(ends[0].line)
    problems.raise_if_any()
    return pairs


def _positions(
    chips: list[int], coordinates: dict[int, tuple[int, ...]], pairs: list[tuple[int, int]]
) -> dict[int, Point]:
    """Place the chips by their coordinates, with shelves side by side. Without distinct coordinates, use the links."""
    if len(set(coordinates.values())) < len(chips):
        index = {chip: position for position, chip in enumerate(chips)}
        centres = graph_positions(len(chips), [(index[first], index[second]) for first, second in pairs], _CHIP_MM)
        return dict(zip(chips, centres, strict=True))
    shelves = {shelf: index for index, shelf in enumerate(sorted({at[2:] for at in coordinates.values()}))}
    columns = max(at[0] for at in coordinates.values()) + 1.5
    return {
        chip: ((at[0] + columns * shelves[at[2:]]) * _PITCH_MM[0], at[1] * _PITCH_MM[1])
        for chip, at in sorted(coordinates.items())
    }


def _add_host(draft: Draft, assume: Assumptions, document: Record, names: dict[int, str], hardware: _Hardware) -> None:
    key = "chips_with_mmio"
    entries = document.get(key) or []
    # An entry is either a chip, or a mapping from a chip to its PCIe device.
    listed = entries if isinstance(entries, list) else [entries]
    values = [value for entry in listed for value in (entry if isinstance(entry, Record) else [entry])]
    if not (chips := dict.fromkeys(_known_chip(document, key, value, names) for value in values)):
        return
    reason = f"The file gives no rate to the host; this is each way on 16 lanes of PCIe {hardware.pcie_generation}."
    bw_gbs = assume.bandwidth_gbs("pcie_bw", hardware.pcie_bw, reason)
    reason = "The file gives no latency to the host; this is a round number."
    latency_ns = assume.time_ns("pcie_latency", "250 ns", reason)
    xs, ys = zip(*(node.pos_mm for node in draft.nodes.values() if node.pos_mm), strict=True)
    # Place the host off the chips' rows and columns, so that its links do not look like links between chips.
    line, pos_mm = document.line_of(key), (min(xs) - 1.2 * _PITCH_MM[0], min(ys) - 0.8 * _PITCH_MM[1])
    draft.node("host", "cpu", line, pos_mm, size_mm=_CHIP_MM)
    draft.join([("host", names[chip]) for chip in chips], line, bw_gbs=bw_gbs, latency_ns=latency_ns)
