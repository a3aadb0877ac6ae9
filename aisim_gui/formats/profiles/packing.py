"""A profile as bytes, for a study. The trace itself is never stored: it is large, and it names users and hosts."""

import zlib
from typing import Any

import msgspec
import numpy as np

from aisim_gui.formats.profiles.joining import has_cycle
from aisim_gui.spec.profile import OPERATION, SEND, Communication, GemmShape, Kind, Lane, Profile
from aisim_gui.spec.system import MAX_GPUS
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES

_MAX_UNPACKED_BYTES = 2**29


class _Packed(msgspec.Struct):
    """The stored format. Only add fields here, and give each a default. Numbers are little-endian."""

    format_name: str
    gpu: str
    world_size: int
    lanes: tuple[Lane, ...]
    names: tuple[str, ...]
    gemms: tuple[GemmShape, ...]
    communications: tuple[Communication, ...]
    notes: tuple[str, ...]
    columns: dict[str, bytes]
    edges: bytes
    meetings: bytes


def pack(profile: Profile) -> bytes:
    columns = {name: profile.operations[name].tobytes() for name in OPERATION.names or ()}
    tables = profile.lanes, profile.names, profile.gemms, profile.communications, profile.notes
    arrays = columns, profile.edges.tobytes(), profile.meetings.tobytes()
    packed = _Packed(profile.format_name, profile.gpu, profile.world_size, *tables, *arrays)
    return zlib.compress(msgspec.msgpack.encode(packed), 1)


def unpack(content: bytes) -> Profile:
    """Restore a profile. Raises ValueError if the bytes are damaged."""
    try:
        packed = msgspec.msgpack.decode(zlib.decompressobj().decompress(content, _MAX_UNPACKED_BYTES), type=_Packed)
        rows = np.zeros(len(packed.columns["kind"]), dtype=OPERATION)
        for name in OPERATION.names or ():
            rows[name] = np.frombuffer(packed.columns[name], dtype=OPERATION[name])
    except (zlib.error, msgspec.DecodeError, KeyError) as error:
        raise ValueError(str(error)) from None
    edges = np.frombuffer(packed.edges, dtype=np.int32).reshape(-1, 2)
    meetings = np.frombuffer(packed.meetings, dtype=np.int32).reshape(-1, 3)
    tables = packed.lanes, packed.names, packed.gemms, packed.communications, packed.notes
    profile = Profile(packed.format_name, packed.gpu, packed.world_size, *tables, rows, edges, meetings)
    if not _is_consistent(profile):
        raise ValueError("its parts do not fit together")
    return profile


def _is_consistent(profile: Profile) -> bool:
    rows, count = profile.operations, len(profile)
    details = np.where(rows["kind"] == Kind.KERNEL, len(profile.gemms), len(profile.communications))
    ranks = [*profile.traced_ranks, *(rank for each in profile.communications for rank in each.ranks)]
    ranges: tuple[tuple[Any, Any, Any], ...] = (
        *((rows["kind"], 0, len(Kind)), (rows["lane"], 0, len(profile.lanes)), (rows["name"], 0, len(profile.names))),
        *((rows["detail"], -1, details), (rows["nbytes"], 0, np.inf)),
        *((rows[key], 0, np.inf) for key in ("gap_ns", "unexplained_ns")),
        (np.nan_to_num(rows["duration_ns"], posinf=-1), 0, np.inf),
        *((profile.edges, 0, count), (profile.meetings, 0, count)),
        *((np.array(ranks), 0, profile.world_size or MAX_GPUS), (np.array(profile.world_size), 0, MAX_GPUS + 2)),
        (np.array(profile.gemms), 1, np.inf),
    )
    return (
        count > 0
        and all(((values >= least) & (values < end)).all() for values, least, end in ranges)
        and all(
            each.type in COLLECTIVE_TYPES or (each.type, len(each.ranks)) == (SEND, 2)
            for each in profile.communications
        )
        and not has_cycle(count, profile.edges)
    )
