"""The operations of one rank, as a reader collects them, before the ranks are joined."""

import re
from array import array
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisim_gui.spec.profile import NO_STEP, OPERATION, SEND, GemmShape, Kind

RECEIVE = "recv"
_MAX_NAME_LENGTH = 60
_NOISE = re.compile(r"^void |\(anonymous namespace\)::")
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w:]*(?=$|[<>(, ]|\.kd)", re.ASCII)
_FUNCTOR = re.compile(r"\b(?!gpu_kernel)\w+(?:Functor|_functor|_kernel|_cuda|Ops)\w*", re.ASCII)


@dataclass(frozen=True, slots=True)
class Message:
    """What one rank's trace says about a communication. Anything may be unknown.

    `group` tells the process groups apart, and `ranks` are its members. `peer` is the other end of a send or a receive.
    With `is_share`, `nbytes` is one rank's input, which the number of ranks must multiply. `group_size` is set only
    if the trace counts the members without listing them.
    """

    type: str = ""
    nbytes: int | None = None
    is_share: bool = False
    group: str = ""
    ranks: tuple[int, ...] = ()
    is_data_parallel: bool = False
    peer: int | None = None
    tag: int = 0
    sizes: tuple[int, ...] = ()  # the bytes for each rank, in an uneven all-to-all
    group_size: int = 0

    @property
    def is_point_to_point(self) -> bool:
        return self.type in (SEND, RECEIVE)


@dataclass
class RankGraph:
    """Recorded times count from `origin_ns`, on the rank's own clock. `messages` is by row, in order of issue.

    With `eager_sends`, a send does not wait for its receive.
    """

    rank: int | None = None
    world_size: int = 0
    gpu: str = ""
    origin_ns: int = 0
    eager_sends: bool = False
    lanes: dict[tuple[str, bool], int] = field(default_factory=dict)
    names: dict[str, int] = field(default_factory=dict)
    gemms: dict[GemmShape, int] = field(default_factory=dict)
    messages: dict[int, Message] = field(default_factory=dict)
    oddities: Counter[str] = field(default_factory=Counter)  # a remark, and how often it applies
    edges: "array[int]" = field(default_factory=lambda: array("i"))  # earlier, later, earlier, later…
    _rows: list[tuple[Any, ...]] = field(default_factory=list)
    _finished: NDArray[Any] | None = None

    def lane(self, name: str, is_host: bool) -> int:
        return self.lanes.setdefault((name, is_host), len(self.lanes))

    def add(
        self,
        kind: Kind,
        lane: int,
        name: str,
        start_ns: float,
        duration_ns: float,
        *,
        gap_ns: float = 0.0,
        unexplained_ns: float = 0.0,
        step: int = NO_STEP,
        nbytes: int = 0,
        is_pageable: bool = False,
        gemm: GemmShape | None = None,
    ) -> int:
        """Append an operation, and return its row."""
        code = self.names.setdefault(name, len(self.names))
        detail = self.gemms.setdefault(gemm, len(self.gemms)) if gemm else -1
        times_ns = start_ns, duration_ns, gap_ns, unexplained_ns
        self._rows.append((kind, is_pageable, lane, code, step, detail, nbytes, *times_ns))
        return len(self._rows) - 1

    def link(self, earlier: int, later: int) -> None:
        self.edges.extend((earlier, later))

    @property
    def operations(self) -> NDArray[Any]:
        """The rows as columns. No row can be added after this is read."""
        if self._finished is None:
            self._finished, self._rows = np.array(self._rows, dtype=OPERATION), []
        return self._finished


@lru_cache(4096)
def kernel_name(written: str) -> str:
    """Shorten a kernel's signature to its function. Other text, such as a path, may name a user and is dropped."""
    if not (function := _PLAIN_NAME.match(text := _NOISE.sub("", written))):
        return "kernel"
    name = function[0].rstrip(":").rpartition("::")[2]
    # These wrappers run whatever their template's argument names.
    if name.endswith(("elementwise_kernel", "reduce_kernel")) and (functor := _FUNCTOR.search(text, function.end())):
        name = functor[0]
    elif re.fullmatch(r"Kernel\d?|device_kernel", name) and (inner := _PLAIN_NAME.match(text, function.end() + 1)):
        name = inner[0].replace("::", "_")
    return name[:_MAX_NAME_LENGTH]


def copy_kind(name: str) -> Kind:
    return {"memcpy_HtoD": Kind.COPY_IN, "memcpy_DtoH": Kind.COPY_OUT}.get(copy_name(name), Kind.MEMORY)


@lru_cache(256)
def copy_name(name: str) -> str:
    """Name a copy by its direction. Older AMD traces spell it out, as in `CopyHostToDevice`."""
    if name.lower().startswith(("memset", "fillbuffer")):
        return "memset"
    ends = re.search(r"([HDPA])to([HDPA])|(H|D)(?:ost|evice)To(H|D)(?:ost|evice)", name)
    return "memcpy_" + "to".join(filter(None, ends.groups())) if ends else "memcpy"
