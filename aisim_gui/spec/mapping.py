"""Executable compute kernels, and how a kernel's work is divided among processing elements (PEs).

The engine's transfers and the executor's arithmetic are both derived from the same `Mapped` object.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, model_validator

from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.core.errors import quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Count, Quantity
from aisim_gui.spec.core.validation import Name, Spec, record_in, validate
from aisim_gui.spec.topology.topology import matching

NumberFormat = Literal["fp32", "fp16", "bf16", "fp8"]
Reduction = Literal["sum", "mean", "max", "min"]
KernelName = Literal["matmul", "rms_norm", "softmax", "rope", Reduction]
# A reduction tree. A leaf is the index of a part of k. The two results of a pair are combined on the first PE of the
# pair's first subtree.
Tree: TypeAlias = "int | tuple[Tree, Tree]"

AUTO = "auto"
MAX_SPLIT = 64
MEMORY_KEYS = ("memory", "weight_memory", "output_memory")
FORMAT_BYTES: dict[NumberFormat, int] = {"fp32": 4, "fp16": 2, "bf16": 2, "fp8": 1}
COMPUTE_TYPE_OF: dict[NumberFormat, ComputeType] = {
    "fp32": "float32",
    "fp16": "bfloat16",
    "bf16": "bfloat16",
    "fp8": "fp8",
}
SHAPE_KEYS: dict[str, tuple[str, ...]] = {
    "matmul": ("m", "n", "k"),
    **dict.fromkeys(("rms_norm", "softmax"), ("rows", "cols")),
    "rope": ("outer", "seq", "head_dim"),
    **dict.fromkeys(("sum", "mean", "max", "min"), ("elements",)),
}
MAX_ELEMENTS = 10**17  # keeps every transfer within the limit on sizes
_FLOPS_PER_ELEMENT = {"rms_norm": 3, "softmax": 5, "rope": 3}


class Kernel(Spec):
    """An operation and its shape. SHAPE_KEYS lists the keys that each operation takes."""

    op: KernelName
    m: Count | None = None
    n: Count | None = None
    k: Count | None = None
    rows: Count | None = None
    cols: Count | None = None
    outer: Count | None = None
    seq: Count | None = None
    head_dim: Count | None = None
    elements: Count | None = None

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if {key for key, value in self if value} != {"op", *SHAPE_KEYS[self.op]}:
            raise ValueError(f"the shape of {self.op} is given by {', '.join(SHAPE_KEYS[self.op])}; give exactly these")
        if (self.head_dim or 0) % 2:
            raise ValueError("head_dim must be even, since its two halves are rotated together")
        if math.prod(self.shape) > MAX_ELEMENTS:
            raise ValueError(f"{' × '.join(SHAPE_KEYS[self.op])} is past the limit of {MAX_ELEMENTS:g}")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(getattr(self, key) for key in SHAPE_KEYS[self.op])

    @property
    def width(self) -> int:
        """The size of the dimension that splits into independent results: a matmul's columns, or else the rows."""
        return self.n or self.rows or self.outer or 1

    @property
    def depth(self) -> int:
        """The size of the reduced dimension, which `split_k` divides."""
        return self.k or self.elements or 1


class Mapping(Spec):
    """How a kernel is spread over PEs. `auto` leaves every key at its default, and so uses all the PEs.

    `memory` holds every operand, unless `weight_memory` or `output_memory` places one elsewhere. `pe_flops` replaces
    the PEs' own compute rate. `tile_m`, `tile_n` and `caches` are for a tiled operator. `order` and the number formats
    are for a `Kernel`, whose reduction is split over all the PEs, unless `split_k` is set.
    """

    pes: (
        Annotated[tuple[Name, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] | None
    ) = None
    tile_m: Count | None = None
    tile_n: Count | None = None
    caches: bool | None = None
    split_k: Annotated[int, BeforeValidator(Quantity(whole=True, positive=True, largest=MAX_SPLIT))] | None = None
    order: Literal["linear", "tree"] = "tree"
    input: NumberFormat = "bf16"
    accumulator: NumberFormat = "fp32"
    memory: Name | None = None
    weight_memory: Name | None = None
    output_memory: Name | None = None
    pe_flops: Annotated[float, Quantity("FLOPS", positive=True, largest=1e30)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _auto(cls, written: Any) -> Any:
        if isinstance(written, str) and written != AUTO:
            raise ValueError(f"expected {AUTO}, or keys such as {{pes: …, tile_m: 128}}, found {quoted(written)}")
        return {} if written == AUTO else written


@dataclass(frozen=True)
class Mapped:
    """A kernel divided among PEs.

    PE number `group × len(parts) + part` computes the range `groups[group]` of the kernel's width, and the range
    `parts[part]` of its depth.
    """

    kernel: Kernel
    mapping: Mapping
    groups: tuple[range, ...]
    parts: tuple[range, ...]

    @classmethod
    def of(cls, kernel: Kernel, mapping: Mapping, pes: int) -> "Mapped":
        """Divide a kernel among `pes` PEs. Any PEs left over stay idle. Raises ValueError for a bad `split_k`."""
        split = mapping.split_k or (min(pes, kernel.depth, MAX_SPLIT) if kernel.elements else 1)
        if split > 1 and not (kernel.k or kernel.elements):
            raise ValueError(f"{kernel.op} keeps each row on one PE, so split_k must be 1")
        if split > min(pes, kernel.depth):
            limit = f"{pes} PEs" if split > pes else f"{kernel.depth} elements to split"
            raise ValueError(f"is more than the {limit}; use at most {min(pes, kernel.depth)}")
        return cls(
            kernel,
            mapping,
            split_evenly(kernel.width, min(pes // split, kernel.width)),
            split_evenly(kernel.depth, split),
        )

    @property
    def tree(self) -> Tree:
        def subtree(parts: range) -> Tree:
            cut = len(parts) - 1 if self.mapping.order == "linear" else (len(parts) + 1) // 2
            return parts[0] if len(parts) == 1 else (subtree(parts[:cut]), subtree(parts[cut:]))

        return subtree(range(len(self.parts)))

    def reads(self, group: range, part: range) -> dict[str, int]:
        """Return the bytes that one PE reads from each tensor. RoPE's cos and sin tables are always float32."""
        kernel, size = self.kernel, FORMAT_BYTES[self.mapping.input]
        if kernel.m:
            return {"a": kernel.m * len(part) * size, "b": len(part) * len(group) * size}
        tables = {"cos and sin": 2 * 4 * math.prod(kernel.shape[1:])} if kernel.op == "rope" else {}
        return {"x": self._elements_in(group, part) * size, **tables}

    @property
    def shared_tensors(self) -> tuple[str, ...]:
        """The tensors of which every group reads the same bytes."""
        return ("a", "cos and sin") if len(self.groups) > 1 else ()

    def flops(self, group: range, part: range) -> int:
        if self.kernel.m:
            return 2 * self.kernel.m * len(group) * len(part)
        return _FLOPS_PER_ELEMENT.get(self.kernel.op, 1) * self._elements_in(group, part)

    def results(self, group: range) -> int:
        """Count the values that a group produces. They are sent and stored in the accumulator's format."""
        return len(group) * (self.kernel.m or math.prod(self.kernel.shape[1:]))

    def _elements_in(self, group: range, part: range) -> int:
        return len(part) * len(group) * math.prod(self.kernel.shape[1:])


def kernel_of(launch: Record) -> Kernel:
    """Read the operator of a launch that has a mapping. Raises InputError."""
    if launch.get("operator") is None:
        raise launch.error("operator", "is required with a mapping, such as {op: matmul, m: 32, n: 256, k: 4096}")
    kernel, mapping = validate(Kernel, record_in(launch, "operator")), written_mapping(launch)
    if key := next((key for key in ("tile_m", "tile_n", "caches") if key in mapping), None):
        raise mapping.error(key, f"belongs to a tiled operator, such as op: gemm, and not to {kernel.op}; remove it")
    return kernel


def written_mapping(launch: Record) -> Record:
    """Return the keys of a launch's mapping. `auto` has none, and its errors point at the launch's `mapping`."""
    if isinstance(launch.get("mapping"), str):
        return Record((), launch.file, launch.line_of("mapping"))
    return record_in(launch, "mapping")


def mapping_of(launch: Record) -> Mapping:
    return validate(Mapping, written_mapping(launch))


def matching_pes(pattern: str, pes: Collection[str], nodes: Collection[str]) -> list[str]:
    """Return the PEs that an id or a glob matches or, failing that, the PEs of the nodes that it matches."""
    owners = matching(pattern, pes) or [node.rpartition(".")[0] for node in matching(pattern, nodes)]
    return [pe for pe in dict.fromkeys(owners) if pe in pes]


def launch_keys(kernel: Kernel, mapping: Mapping) -> dict[str, Any]:
    """Return the keys of the workload entry that launches a kernel with this mapping."""
    written = (each.model_dump(mode="json", exclude_none=True) for each in (kernel, mapping))
    return {"type": "kernel_launch", **dict(zip(("operator", "mapping"), written, strict=True))}


def split_evenly(size: int, ways: int) -> tuple[range, ...]:
    return tuple(range(*ends) for ends in pairwise(size * way // ways for way in range(ways + 1)))
