"""What the `args` of PyTorch's events say about collectives and GEMMs."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from aisim_gui.formats.profiles.rank_graph import RECEIVE, Message
from aisim_gui.spec.profile import SEND, GemmShape
from aisim_gui.spec.system import MAX_GPUS

Arguments = Mapping[str, Any]
Groups = Mapping[str, tuple[int, ...]]

# Each GEMM operator, with the position of its left operand among its inputs.
GEMM_OPERATORS = {"aten::mm": 0, "aten::addmm": 1, "aten::bmm": 0, "aten::baddbmm": 1, "aten::_scaled_mm": 0}
# In both tables, the first word that a name contains decides.
_TYPES = {
    "allreduce": "all_reduce",
    "barrier": "all_reduce",
    "reducescatter": "reduce_scatter",
    "allgather": "all_gather",
    "alltoall": "alltoall",
    **{name: name for name in ("broadcast", "reduce", "gather", "scatter", SEND, RECEIVE)},
}
_ELEMENT_BYTES = {
    "complexdouble": 16,
    "complex<double": 16,
    "complex": 8,
    "double": 8,
    "long": 8,
    "64": 8,
    "float8": 1,
    "16": 2,
    "half": 2,
    "short": 2,
    "byte": 1,
    "char": 1,
    "bool": 1,
    "int8": 1,
    "float": 4,
    "int": 4,
}
_DATA_PARALLEL = re.compile(r"data_parallel|(?<![a-z])(dp|ddp|fsdp)(?![a-z])", re.IGNORECASE)
_PEER = re.compile(r"(?:->|<-)(\d{1,9})")
_RANGE_KEYS = ("Global rank start", "Global rank stride", "Group size")
_MAX_COUNT = 2**48


def message_of(arguments: Arguments, groups: Groups) -> Message | None:
    """Read the description that newer traces put on a collective's kernel, or on `record_param_comms`."""
    if not (kind := _type_named(str(arguments.get("Collective name", "")))):
        return None
    counts = [_count(arguments.get(key)) for key in ("In msg nelems", "Out msg nelems")]
    size = _element_bytes(str(arguments.get("dtype")))
    nbytes = max(count or 0 for count in counts) * size if size and counts != [None, None] else None
    group = str(arguments.get("Process Group Name", ""))
    ranks = groups.get(group) or _ranks(arguments)
    peer = _count(arguments.get("Dst Rank" if kind == SEND else "Src Rank")) if kind in (SEND, RECEIVE) else None
    is_data_parallel = bool(_DATA_PARALLEL.search(str(arguments.get("Process Group Description", ""))))
    sizes = _sizes(arguments.get("In split size"), (counts[0] or 0) * size) if kind == "alltoall" else ()
    group_size = 0 if ranks else min(_count(arguments.get("Group size")) or 0, MAX_GPUS)
    return Message(kind, nbytes, False, group, ranks, is_data_parallel, peer, sizes=sizes, group_size=group_size)


def message_of_span(name: str, arguments: Arguments) -> Message:
    """Read an `nccl:…` span. It names no group, and gives a size only if shapes were recorded."""
    kind, peer = _type_named(name), _PEER.search(name)
    shape, size = _input(arguments, 0)
    nbytes = math.prod(shape) * size if shape is not None and size else None
    return Message(kind, nbytes, kind in ("all_gather", "gather"), peer=int(peer[1]) if peer else None)


def gemm_of(name: str, arguments: Arguments) -> GemmShape | None:
    (left, size), (right, _) = (_input(arguments, GEMM_OPERATORS[name] + offset) for offset in (0, 1))
    if not (left and right and size and len(left) == len(right) in (2, 3) and all(left + right)):
        return None
    return GemmShape(math.prod(left[:-2]), left[-2], right[-1], left[-1], size)


def groups_of(distributed: Arguments) -> Groups:
    """Map the name of each process group in `distributedInfo` to its ranks."""
    listed = distributed.get("pg_config")
    entries = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    return {str(each.get("pg_name")): rank_list(each.get("ranks")) for each in entries}


def rank_list(written: object) -> tuple[int, ...]:
    """Read a list of ranks, which may be written as text. A list that is abridged or wrong gives none."""
    words = [word.strip() for word in str(written).strip("[]").split(",")]
    ranks = tuple(int(word) for word in words if re.fullmatch("[0-9]{1,9}", word) and int(word) < MAX_GPUS)
    return ranks if len(set(ranks)) == len(words) else ()


def _sizes(written: object, nbytes: int) -> tuple[int, ...]:
    """Divide a rank's input by its splits, which count rows of the tensor. An abridged list gives none."""
    if not re.fullmatch(r"\[[0-9]{1,15}(, ?[0-9]{1,15})+\]", text := str(written)):
        return ()
    total = sum(splits := list(map(int, text.strip("[]").split(","))))
    return tuple(nbytes * split // total for split in splits) if total else ()


def _ranks(arguments: Arguments) -> tuple[int, ...]:
    if ranks := rank_list(arguments.get("Process Group Ranks")):
        return ranks
    first, stride, size = (_count(arguments.get(key)) for key in _RANGE_KEYS)
    # A long list is abridged, as "[0, 8, 16, ..., 1016]".
    if first is None and (start := re.match(r"\[(\d+), (\d+),", str(arguments.get("Process Group Ranks")))):
        first, stride = int(start[1]), int(start[2]) - int(start[1])
    if first is None or not stride or not size or first + stride * size > MAX_GPUS:
        return ()
    return tuple(range(first, first + stride * size, stride))


def _input(arguments: Arguments, position: int) -> tuple[list[int] | None, int]:
    """Return the shape of an operator's input, and the bytes of an element or 0."""
    shapes, types = arguments.get("Input Dims"), arguments.get("Input type")
    if not (isinstance(shapes, list) and isinstance(types, list) and position < min(len(shapes), len(types))):
        return None, 0
    shape = shapes[position]
    is_shape = isinstance(shape, list) and all(_count(side) is not None for side in shape)
    return shape if is_shape and math.prod(shape) < _MAX_COUNT else None, _element_bytes(str(types[position]))


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < _MAX_COUNT else None


@lru_cache(256)
def _type_named(name: str) -> str:
    letters = name.lower().replace("_", "")
    return next((kind for word, kind in _TYPES.items() if word in letters), "")


@lru_cache(256)
def _element_bytes(dtype: str) -> int:
    return next((size for word, size in _ELEMENT_BYTES.items() if word in dtype.lower()), 0)
