"""The types of transaction that a workload can contain, and the keys of each type."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Address, Bytes, Count, Nanoseconds, Number, PacketBytes, Priority
from aisim_gui.spec.core.validation import Format, Name, Spec, record_in, validate
from aisim_gui.spec.mapping import SHAPE_KEYS, kernel_of
from aisim_gui.spec.mapping import Mapping as KernelMapping
from aisim_gui.spec.operators import Operator, read_operator
from aisim_gui.spec.tiled_launch import is_tiled, tiled_operator
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, ROOTED_TYPES, AlgorithmOrAuto, CollectiveType

Ids = Annotated[
    tuple[Name, ...],
    BeforeValidator(lambda value: () if value is None else [value] if isinstance(value, str) else value),
]


class WorkloadHeader(Spec):
    format: Format = 1
    name: Name | None = None
    description: str | None = None
    topology: Name | None = None
    gpus: Count | None = None
    step: dict[str, Any] | None = None
    transactions: Any


class Scheduled(Spec):
    """The keys that every entry has: its id, when it may start, its priority, and its measured times."""

    id: Name | None = None
    at_ns: Nanoseconds = 0.0
    after: Ids = ()
    delay_ns: Nanoseconds = 0.0
    priority: Priority = 0
    measured_start_ns: Nanoseconds | None = None
    measured_end_ns: Nanoseconds | None = None


def _require_node_or_address(request: Spec, key: str) -> None:
    given = [name for name in (key, f"{key}_pa") if getattr(request, name) is not None]
    if len(given) != 1:
        raise ValueError(
            f"give {key} or {key}_pa, not both" if given else f"{key} (a node) or {key}_pa (an address) is required"
        )


class _ToTarget(Scheduled):
    dst: Name | None = None
    dst_pa: Address | None = None
    nbytes: Bytes
    offset_bytes: Bytes = 0

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        _require_node_or_address(self, "dst")
        return self


class _FromSource(Scheduled):
    src: Name | None = None
    src_pa: Address | None = None
    nbytes: Bytes
    offset_bytes: Bytes = 0

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        _require_node_or_address(self, "src")
        return self


class OnNetwork(Scheduled):
    network: Name | None = None
    packet_bytes: PacketBytes | None = None
    issue_ns: Nanoseconds | None = None


class Dma(_ToTarget, OnNetwork):
    """One transfer from `src` to `dst`. If it is `posted`, it does not wait for an acknowledgement."""

    type: Literal["dma"] = "dma"
    src: Name
    posted: bool = False


class DmaRead(_FromSource, OnNetwork):
    """A read: `dst` sends a request to `src`, which returns the payload."""

    type: Literal["dma_read"] = "dma_read"
    dst: Name


class Multicast(OnNetwork):
    """A transfer of one payload from `src` to every node that `dst` names or matches.

    If it is `linked`, it follows the path that an earlier multicast has set up.
    """

    type: Literal["multicast"] = "multicast"
    src: Name
    dst: Ids
    nbytes: Bytes
    posted: bool = False
    linked: bool = False


class Barrier(Scheduled):
    """A named point that takes no time, and ends when everything in `after` has ended. `node` is the waiting node."""

    type: Literal["barrier"] = "barrier"
    node: Name | None = None


class MemoryWrite(_ToTarget):
    """A write from the host to a memory."""

    type: Literal["memory_write"] = "memory_write"


class MemoryRead(_FromSource):
    """A read by the host from a memory."""

    type: Literal["memory_read"] = "memory_read"


class Shard(Spec):
    """The piece of a tensor that one PE works on. If `pe` is a glob, each matching PE gets such a piece."""

    pe: Name
    nbytes: Bytes
    memory: Name | None = None
    pa: Address | None = None

    @model_validator(mode="after")
    def _check_location(self) -> Self:
        if self.memory is not None and self.pa is not None:
            raise ValueError("give memory or pa, not both")
        return self


class Argument(Spec):
    """A kernel's argument: a scalar (`value`) or a tensor (`shards`)."""

    name: str | None = None
    value: str | None = None
    access: Literal["read", "write", "read_write"] = "read"
    shards: tuple[Shard, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _bare_scalar(cls, written: Any) -> Any:
        return {"value": str(written)} if isinstance(written, str | int | float) else written

    @model_validator(mode="after")
    def _scalar_or_tensor(self) -> Self:
        if self.value is not None and self.shards:
            raise ValueError("an argument is a scalar (value) or a tensor (shards), not both")
        return self


class CustomOperator(Spec):
    """A kernel that is described only by its FLOPs."""

    flops: Number
    compute_type: ComputeType = "bfloat16"

    def compute_work(self) -> list[tuple[ComputeType, float]]:
        return [(self.compute_type, self.flops)] if self.flops else []


class KernelLaunch(Scheduled):
    """A launch of a compute kernel, in one of three forms.

    With `args`, the kernel runs on every PE that holds a shard of its tensors. Without an operator, it only moves data.

    With `ranks` and `compute_ns`, the kernel runs for that time on each of those nodes.

    With `mapping`, the shards are derived from the operator's shape. An operator such as a gemm is tiled. A
    kernel of the kernel lab, such as a matmul, can also be executed.
    """

    type: Literal["kernel_launch"] = "kernel_launch"
    operator: dict[str, Any] | None = None
    args: tuple[Argument, ...] = ()
    ranks: Ids | None = None
    compute_ns: Nanoseconds | None = None
    mapping: KernelMapping | None = None

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        is_timed = self.ranks is not None or self.compute_ns is not None
        if self.mapping and (is_timed or self.args):
            raise ValueError("a launch with a mapping takes no args, ranks or compute_ns; remove them, or the mapping")
        if is_timed and (not self.ranks or self.compute_ns is None or self.args or self.operator):
            raise ValueError("give a launch either ranks and compute_ns, or args and an optional operator")
        return self


class Collective(Scheduled):
    """A collective among `ranks`, which defaults to every accelerator.

    `calibrated: false` selects the datasheet values. `figures` is a calibration for this collective alone, which
    replaces the topology's calibration.
    """

    type: CollectiveType
    nbytes: Bytes
    ranks: Ids | None = None
    algorithm: AlgorithmOrAuto = "auto"
    channels: Count | None = None
    root: Name | None = None
    calibrated: bool = True
    figures: CollectiveCalibration | None = None

    @property
    def buffer_bytes(self) -> int:
        """The size of the largest buffer that a rank has."""
        return self.nbytes

    @model_validator(mode="after")
    def _check_root(self) -> Self:
        if self.root is not None and self.type not in ROOTED_TYPES:
            raise ValueError(f"root is for a broadcast, reduce, gather or scatter; remove it from this {self.type}")
        return self


def size_rows(text: str) -> list[list[str]]:
    """Split text such as `0, 1 MiB; 3 MiB, 0` into rows of sizes. Spaces and brackets may separate them too."""
    rows = (re.split(r",|\s(?=[-+.\d])", row) for row in re.split(r"[;\]\n]", text.replace("[", "")))
    return list(filter(None, ([size.strip() for size in row if size.strip()] for row in rows)))


def format_size_rows(rows: list[list[Any]]) -> str:
    return "; ".join(", ".join(map(str, row)) for row in rows)


def _as_rows(sizes: Any) -> Any:
    if isinstance(sizes, str):
        return size_rows(sizes) or None
    is_one_row = isinstance(sizes, list | tuple) and not any(isinstance(row, list | tuple) for row in sizes)
    return [sizes] if is_one_row else sizes


class AllToAll(Collective):
    """An all-to-all. For uneven sizes, `sizes[i][j]` is what rank i sends to rank j; a single row serves every rank."""

    nbytes: Bytes = 0
    sizes: Annotated[tuple[tuple[Bytes, ...], ...], BeforeValidator(_as_rows)] | None = None

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.sizes is None and "nbytes" not in self.model_fields_set:
            raise ValueError("nbytes is required; for an uneven all-to-all, give sizes instead")
        if self.sizes is not None and "nbytes" in self.model_fields_set:
            raise ValueError("sizes already says how much each rank sends; remove nbytes")
        if self.sizes is not None and self.algorithm not in ("auto", "direct"):
            raise ValueError(f"uneven sizes are sent directly; remove `algorithm: {self.algorithm}`")
        return self

    @property
    def buffer_bytes(self) -> int:
        return self.nbytes if self.sizes is None else max(map(sum, self.sizes))


Request = Dma | DmaRead | MemoryWrite | MemoryRead | KernelLaunch | Multicast | Barrier | Collective
REQUEST_TYPES: dict[str, type[Request]] = {
    "dma": Dma,
    "dma_read": DmaRead,
    "memory_write": MemoryWrite,
    "memory_read": MemoryRead,
    "kernel_launch": KernelLaunch,
    "multicast": Multicast,
    "barrier": Barrier,
    **dict.fromkeys(COLLECTIVE_TYPES, Collective),
    "alltoall": AllToAll,
}


def read_request(written: Record) -> Request:
    name = written.get("type") or "dma"
    if not isinstance(name, str) or name not in REQUEST_TYPES:
        raise written.error("type", f"unsupported transaction type {quoted(name)}" + suggestion(name, REQUEST_TYPES))
    problems = Problems()
    if name == "kernel_launch" and isinstance(written.get("operator"), Record):
        with problems.gathered():
            is_mapped = written.get("mapping") is not None
            (tiled_operator if is_tiled(written) else kernel_of if is_mapped else launch_operator)(written)
    with problems.gathered():
        request = validate(REQUEST_TYPES[name], written.holding((written | {"type": name}).items()))
    problems.raise_if_any()
    return request


def launch_operator(written: Record) -> Operator | CustomOperator | None:
    """Read the operator of a kernel launch, if it has one. Raises InputError."""
    if written.get("operator") is None:
        return None
    operator = record_in(written, "operator")
    if str(operator.get("op")) in SHAPE_KEYS:
        raise written.error("mapping", f"is required for {operator['op']}, such as {{pes: sip0.cube0.pe*}}")
    return validate(CustomOperator, operator) if "flops" in operator else read_operator(operator)


def as_record(data: Mapping[str, Any], source: str) -> Record:
    """Convert data from a program or a form into a record. `source` takes the place of a file name in errors."""

    def converted(value: Any) -> Any:
        if hasattr(value, "tolist"):  # numpy's numbers and arrays
            value = value.tolist()
        if isinstance(value, Mapping):
            return Record(((str(key), converted(inner)) for key, inner in value.items()), source)
        return [converted(inner) for inner in value] if isinstance(value, list | tuple) else value

    record: Record = converted(data)
    return record
