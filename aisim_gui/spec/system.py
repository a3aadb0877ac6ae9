"""The system file of NVIDIA's aiconfigurator, read unchanged. Its figures are in SI units."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from aisim_gui.spec.bundled import locate
from aisim_gui.spec.compute import ComputeType, UncheckedFlops, peak_flops
from aisim_gui.spec.documents import read_document
from aisim_gui.spec.record import Record
from aisim_gui.spec.units import Bytes, Count, Quantity, Whole
from aisim_gui.spec.validation import Name, Spec, record_in, validate

BytesPerSecond = Annotated[float, BeforeValidator(Quantity("B/s", positive=True))]
Seconds = Annotated[float, BeforeValidator(Quantity("s"))]
Watts = Annotated[float, BeforeValidator(Quantity("W"))]
Factor = Annotated[float, BeforeValidator(Quantity(positive=True))]


class _Section(Spec):
    """Another tool owns this format, so keys that we do not use are kept."""

    model_config = ConfigDict(extra="allow")


class GpuSection(_Section):
    mem_bw: BytesPerSecond
    mem_bw_empirical_scaling_factor: Factor = 1.0
    mem_empirical_constant_latency: Seconds = 0.0
    mem_capacity: Bytes | None = None
    bfloat16_tc_flops: UncheckedFlops | None = None
    int8_tc_flops: UncheckedFlops | None = None
    fp8_tc_flops: UncheckedFlops | None = None
    fp4_tc_flops: UncheckedFlops | None = None
    power: Watts | None = None
    sm_version: Whole | None = None


class NodeSection(_Section):
    num_gpus_per_node: Count
    intra_node_bw: BytesPerSecond
    inter_node_bw: BytesPerSecond
    pcie_bw: BytesPerSecond | None = None
    p2p_latency: Seconds = 0.0
    num_gpus_per_rack: Count | None = None
    inter_rack_bw: BytesPerSecond | None = None


class MiscSection(_Section):
    nccl_mem: dict[Count, Bytes] | None = None
    other_mem: Bytes | None = None
    nccl_version: str | None = None
    oneccl_version: str | None = None


class _SystemFile(_Section):
    data_dir: Name
    gpu: GpuSection
    node: NodeSection
    misc: MiscSection = Field(default_factory=MiscSection)


@dataclass(frozen=True)
class System:
    """A GPU system. `written` is its whole file, the keys that we do not use included."""

    path: Path
    data_dir: Path
    gpu: GpuSection
    node: NodeSection
    misc: MiscSection
    written: Record

    @property
    def name(self) -> str:
        return self.path.stem

    def peak_flops(self, compute_type: ComputeType) -> float:
        """FLOP/s of one GPU. Raises InputError, naming the key, where the file has no usable figure."""
        return peak_flops(self.gpu, record_in(self.written, "gpu"), compute_type, f"the gpu of {self.name}")

    def bandwidth_key(self, gpus: int) -> str:
        """The key under `node` whose bandwidth holds for a group of this many GPUs."""
        if gpus <= self.node.num_gpus_per_node:
            return "intra_node_bw"
        past_rack = self.node.num_gpus_per_rack is not None and gpus > self.node.num_gpus_per_rack
        return "inter_rack_bw" if past_rack and self.node.inter_rack_bw is not None else "inter_node_bw"

    def bandwidth_bytes_per_s(self, gpus: int) -> float:
        """Per GPU and direction, in a group of this many GPUs."""
        return float(getattr(self.node, self.bandwidth_key(gpus)))


def load_system(path_or_name: str | Path) -> System:
    """Read a system file, or the bundled system of this name."""
    return read_system(read_document(locate(path_or_name, "system")))


def read_system(document: Record) -> System:
    parsed = validate(_SystemFile, _without_blanks(document))
    path = Path(document.file).absolute()
    return System(path, path.parent / parsed.data_dir, parsed.gpu, parsed.node, parsed.misc, document)


def _without_blanks(record: Record) -> Record:
    """A key with no value counts as absent, as it does for the format's owner."""
    return record.holding(
        (key, _without_blanks(value) if isinstance(value, Record) else value)
        for key, value in record.items()
        if value is not None
    )
