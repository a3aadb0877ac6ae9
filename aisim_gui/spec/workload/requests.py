"""The transactions that a user can ask for, as written in a workload."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Address, Bytes, Count, Nanoseconds, Number, PacketBytes
from aisim_gui.spec.core.validation import Format, Name, Spec, record_in, validate
from aisim_gui.spec.mapping import SHAPE_KEYS, kernel_of
from aisim_gui.spec.mapping import Mapping as KernelMapping
from aisim_gui.spec.operators import Operator, read_operator
from aisim_gui.spec.topology.calibration import CollectiveFigures
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, AlgorithmOrAuto, CollectiveType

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
    id: Name | None = None
    at_ns: Nanoseconds = 0.0
    after: Ids = ()
    delay_ns: Nanoseconds = 0.0
    measured_start_ns: Nanoseconds | None = None
    measured_end_ns: Nanoseconds | None = None


def _one_of(request: Spec, key: str) -> None:
    given = [name for name in (key, f"{key}_pa") if getattr(request, name) is not None]
    if len(given) != 1:
        raise ValueError(
            f"give {key} or {key}_pa, not both" if given else f"{key} (a node) or {key}_pa (an address) is required"
        )


class _ToTarget(Scheduled):
    dst: Name | None = None
    dst_pa: Address | None = None
    nbytes: Bytes

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        _one_of(self, "dst")
        return self


class _FromSource(Scheduled):
    src: Name | None = None
    src_pa: Address | None = None
    nbytes: Bytes

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        _one_of(self, "src")
        return self


class OnNetwork(Scheduled):
    network: Name | None = None
    packet_bytes: PacketBytes | None = None


class Dma(_ToTarget, OnNetwork):
    """One transfer from `src` to `dst`."""

    type: Literal["dma"] = "dma"
    src: Name


class DmaRead(_FromSource, OnNetwork):
    """`dst` asks `src` for a payload."""

    type: Literal["dma_read"] = "dma_read"
    dst: Name


class Multicast(OnNetwork):
    """One payload from `src` to every node that `dst` names or matches."""

    type: Literal["multicast"] = "multicast"
    src: Name
    dst: Ids
    nbytes: Bytes


class Barrier(Scheduled):
    """Takes no time: it ends when all of `after` have, and so gives their end a name. `node` is who waits."""

    type: Literal["barrier"] = "barrier"
    node: Name | None = None


class MemoryWrite(_ToTarget):
    """The host writes to a memory."""

    type: Literal["memory_write"] = "memory_write"


class MemoryRead(_FromSource):
    """The host reads from a memory."""

    type: Literal["memory_read"] = "memory_read"


class Shard(Spec):
    """The piece of a tensor that a PE works on. A glob as `pe` gives one such piece to each PE that it matches."""

    pe: Name
    nbytes: Bytes
    memory: Name | None = None
    pa: Address | None = None

    @model_validator(mode="after")
    def _has_one_home(self) -> Self:
        if self.memory is not None and self.pa is not None:
            raise ValueError("give memory or pa, not both")
        return self


class Argument(Spec):
    """A scalar (`value`) or a tensor (`shards`)."""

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
    """A kernel known only by how much it computes."""

    flops: Number
    compute_type: ComputeType = "bfloat16"

    def compute_work(self) -> list[tuple[ComputeType, float]]:
        return [(self.compute_type, self.flops)] if self.flops else []


class KernelLaunch(Scheduled):
    """A kernel, run on every PE that holds a shard of its tensors. Without an operator it only moves data.

    Or else one of a known length, `compute_ns`, on each of the nodes `ranks`. Or one whose shards follow from a
    `mapping`, which can also be executed.
    """

    type: Literal["kernel_launch"] = "kernel_launch"
    operator: dict[str, Any] | None = None
    args: tuple[Argument, ...] = ()
    ranks: Ids | None = None
    compute_ns: Nanoseconds | None = None
    mapping: KernelMapping | None = None

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        is_timed = self.ranks is not None or self.compute_ns is not None
        if self.mapping and (is_timed or self.args):
            raise ValueError("a mapping gives the launch its shards, so it takes no args, ranks or compute_ns")
        if is_timed and (not self.ranks or self.compute_ns is None or self.args or self.operator):
            raise ValueError("a launch has either ranks and compute_ns, or args and perhaps an operator")
        return self


class Collective(Scheduled):
    """Among `ranks`, by default every accelerator. `calibrated: false` asks for the datasheet's figures.

    `figures` are its own measured ones, which take the place of the topology's.
    """

    type: CollectiveType
    nbytes: Bytes
    ranks: Ids | None = None
    algorithm: AlgorithmOrAuto = "auto"
    channels: Count | None = None
    root: Name | None = None
    calibrated: bool = True
    figures: CollectiveFigures | None = None

    @model_validator(mode="after")
    def _only_a_broadcast_has_a_root(self) -> Self:
        if self.root is not None and self.type != "broadcast":
            raise ValueError(f"root is for a broadcast; {self.type} has none")
        return self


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
}


def read_request(written: Record) -> Request:
    name = written.get("type") or "dma"
    if not isinstance(name, str) or name not in REQUEST_TYPES:
        raise written.error("type", f"unsupported transaction type {quoted(name)}" + suggestion(name, REQUEST_TYPES))
    problems = Problems()
    if name == "kernel_launch" and isinstance(written.get("operator"), Record):
        with problems.gathered():
            kernel_of(written) if written.get("mapping") else launch_operator(written)
    with problems.gathered():
        request = validate(REQUEST_TYPES[name], written.holding((written | {"type": name}).items()))
    problems.raise_if_any()
    return request


def launch_operator(written: Record) -> Operator | CustomOperator | None:
    """The operator of the launch that `written` holds, if it names one."""
    if written.get("operator") is None:
        return None
    operator = record_in(written, "operator")
    if str(operator.get("op")) in SHAPE_KEYS:
        raise written.error("mapping", f"is required for {operator['op']}, such as {{pes: sip0.cube0.pe*}}")
    return validate(CustomOperator, operator) if "flops" in operator else read_operator(operator)


def as_record(data: Mapping[str, Any], source: str) -> Record:
    """Data that came from a program or a form, as if a file had held it. `source` names it in errors."""

    def converted(value: Any) -> Any:
        if hasattr(value, "tolist"):  # numpy's numbers and arrays
            value = value.tolist()
        if isinstance(value, Mapping):
            return Record(((str(key), converted(inner)) for key, inner in value.items()), source)
        return [converted(inner) for inner in value] if isinstance(value, list | tuple) else value

    record: Record = converted(data)
    return record
