"""The system file of NVIDIA's aiconfigurator, read unchanged. Its figures are in SI units."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from aisim_gui.spec.compute import ComputeType, UncheckedFlops, peak_flops
from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Bytes, Count, Quantity, Whole
from aisim_gui.spec.core.validation import Format, Name, Spec, record_in, validate
from aisim_gui.spec.files.bundled import bundled, locate
from aisim_gui.spec.files.documents import dump_yaml, parse_document, read_document
from aisim_gui.spec.files.text import decode_text, encode_like
from aisim_gui.spec.operators import Tier
from aisim_gui.spec.system_keys import stray_keys
from aisim_gui.spec.system_ranges import doubt_about, is_impossible
from aisim_gui.spec.table_origin import MEASURED_ON, folder_meant, has_collectives_table, origin_files, tables_folder
from aisim_gui.spec.topology.calibration import calibration_beside
from aisim_gui.spec.topology.overrides import Change

MAX_GPUS = 131_072

BytesPerSecond = Annotated[float, BeforeValidator(Quantity("B/s", positive=True))]
Seconds = Annotated[float, BeforeValidator(Quantity("s"))]
Watts = Annotated[float, BeforeValidator(Quantity("W"))]
Fraction = Annotated[float, BeforeValidator(Quantity(positive=True, largest=1))]


class _Section(Spec):
    """Another tool owns this format, so keys that we do not use are kept."""

    model_config = ConfigDict(extra="allow")


class GpuSection(_Section):
    mem_bw: BytesPerSecond
    mem_bw_empirical_scaling_factor: Fraction = 1.0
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
    format: Format = 1
    data_dir: Name
    gpu: GpuSection
    node: NodeSection
    misc: MiscSection = Field(default_factory=MiscSection)


_SECTIONS: dict[str, type[_Section]] = {"gpu": GpuSection, "node": NodeSection, "misc": MiscSection}
_KNOWN_KEYS = {name: tuple(model.model_fields) for name, model in ({"": _SystemFile} | _SECTIONS).items()}
# A missing rate of arithmetic means that the GPU has none, and a missing rack that the cluster has none.
_INHERITED = (
    ("gpu", "mem_bw_empirical_scaling_factor"),
    ("gpu", "mem_empirical_constant_latency"),
    ("gpu", "mem_capacity"),
    ("gpu", "sm_version"),
    ("node", "pcie_bw"),
    ("node", "p2p_latency"),
)
_OVERRIDE = re.compile(r"\s*(\w+)\s*[:.]\s*(\w+)\s*=(.*)", re.DOTALL)


@dataclass(frozen=True)
class System:
    """A GPU system. `written` is its whole file, the keys that we do not use included.

    `unedited` is the file's own system, where this one has overrides.
    """

    path: Path
    data_dir: Path
    gpu: GpuSection
    node: NodeSection
    misc: MiscSection
    written: Record
    unedited: "System | None" = None

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def unused_keys(self) -> list[str]:
        return [f"{name}.{key}" for name in _SECTIONS for key in getattr(self, name).model_extra]

    @property
    def doubts(self) -> list[str]:
        """Warnings: keys that look misspelt or misplaced, figures that look off by a unit, tables of unknown origin."""
        figures = (
            record_in(self.written, name).error(key, cause)
            for name in _SECTIONS
            for key, value in _numbers(getattr(self, name))
            if (cause := doubt_about(key, value))
        )
        strays = stray_keys(self.written, _KNOWN_KEYS)
        return list(dict.fromkeys(map(str, (*strays, *figures, *self._mistyped_folder(), *self._rival_origins()))))

    @property
    def measured_on(self) -> "System":
        """The system as it was when the tables in `data_dir` were measured."""
        return self._origins[0] if self._origins else self.unedited or self

    @property
    def rates(self) -> dict[str, float | None]:
        """The figures that a measurement depends on."""
        gpu = {key: getattr(self.gpu, key) for key in GpuSection.model_fields if key.endswith(("_bw", "_flops"))}
        return gpu | {key: getattr(self.node, key) for key in NodeSection.model_fields if key != "pcie_bw"}

    @property
    def calibration_file(self) -> Path | None:
        """The figures for its collectives: its own, else those that belong with its tables."""
        places = [calibration_beside(self.path), *(calibration_beside(each.path) for each in self._origins[:1])]
        if self._origins and (original := bundled("system").get(self.data_dir.name)):
            # aiconfigurator's own folder holds the rows that the bundled figures were fitted to.
            places += [calibration_beside(self.data_dir.parent.with_name(original.name)), calibration_beside(original)]
        return next((path for path in places if path.is_file()), None)

    @property
    def needs_fit(self) -> bool:
        """Whether it has a table of collectives but no calibration."""
        return self.calibration_file is None and has_collectives_table(self.data_dir)

    @property
    def inherited(self) -> tuple[str, ...]:
        """The figures that it has from its tables' system, as overrides."""
        return tuple(
            f"{name}:{key}={getattr(section, key)!r}"
            for name, key in _INHERITED
            if key in (section := getattr(self, name)).model_fields_set
            and record_in(self.written, name).get(key) is None
        )

    @cached_property
    def _origins(self) -> list["System"]:
        origins = []
        for path in origin_files(self.data_dir):
            try:
                origins.append(replace(_as_written(read_document(path)), data_dir=self.data_dir))
            except InputError:
                if path.name == MEASURED_ON:
                    raise
        return origins

    def _mistyped_folder(self) -> Iterator[InputError]:
        if meant := folder_meant(self.path, str(self.written["data_dir"])):
            yield self.written.error("data_dir", f"does not exist, so no tables are used; did you mean {meant!r}?")

    def _rival_origins(self) -> Iterator[InputError]:
        if rival := next((each for each in self._origins if each.rates != self.measured_on.rates), None):
            taken = self.measured_on.path.name
            yield self.written.error(
                "data_dir",
                f"{taken} and {rival.path.name} use these tables with different figures, and {taken} is taken as the "
                f"system that was measured; to settle it, copy the right file to {self.data_dir / MEASURED_ON}",
            )

    def peak_flops(self, compute_type: ComputeType) -> float:
        """FLOP/s of one GPU. Raises InputError, naming the key, where the file has no usable figure."""
        return peak_flops(self.gpu, record_in(self.written, "gpu"), compute_type, f"the gpu of {self.name}")

    def nodes_for(self, gpus: int) -> int:
        return -(-gpus // self.node.num_gpus_per_node)

    def bandwidth_key(self, gpus: int) -> str:
        """The key under `node` whose bandwidth holds for a group of this many GPUs."""
        if gpus <= self.node.num_gpus_per_node:
            return "intra_node_bw"
        past_rack = self.node.num_gpus_per_rack is not None and gpus > self.node.num_gpus_per_rack
        return "inter_rack_bw" if past_rack and self.node.inter_rack_bw is not None else "inter_node_bw"

    def bandwidth_bytes_per_s(self, gpus: int) -> float:
        """Per GPU and direction, in a group of this many GPUs."""
        return float(getattr(self.node, self.bandwidth_key(gpus)))

    def tier_of(self, pairs: Iterable[Sequence[int]]) -> Tier:
        """The outermost tier that any of these pairs of GPUs crosses. GPUs are numbered node by node."""
        per_node, per_rack = self.node.num_gpus_per_node, self.node.num_gpus_per_rack or MAX_GPUS
        places = [[(gpu // per_rack, gpu % per_rack // per_node) for gpu in pair] for pair in pairs]
        if any(src[0] != dst[0] for src, dst in places):
            return "inter_rack"
        return "inter_node" if any(src != dst for src, dst in places) else "intra_node"

    def tier_bytes_per_s(self, tier: Tier) -> float:
        """Without a figure of their own, racks are joined as nodes are."""
        return float(getattr(self.node, f"{tier}_bw") or self.node.inter_node_bw)


def load_system(path_or_name: str | Path) -> System:
    """Read a system file, or the bundled system of this name."""
    return read_system(read_document(locate(path_or_name, "system")))


def read_system(document: Record, any_scale: bool = False) -> System:
    """Raises InputError. Without `any_scale`, it does so too for a figure that no real system could have."""
    return _with_omitted_figures(_as_written(document, any_scale))


def _as_written(document: Record, any_scale: bool = False) -> System:
    parsed = validate(_SystemFile, _without_blanks(document))
    if not any_scale:
        _refuse_impossible(*((getattr(parsed, name), record_in(document, name)) for name in _SECTIONS))
    path = Path(document.file).absolute()
    return System(path, tables_folder(path, parsed.data_dir), parsed.gpu, parsed.node, parsed.misc, document)


def _with_omitted_figures(system: System) -> System:
    """A key that a file omits claims nothing, so it has the figure that the tables were measured at."""
    omitted = [(name, key) for name, key in _INHERITED if key not in getattr(system, name).model_fields_set]
    changes: dict[str, Any] = {}
    for name, key in omitted if omitted and system._origins else ():
        if (value := getattr(getattr(system.measured_on, name), key)) != _SECTIONS[name].model_fields[key].default:
            changes[name] = changes.get(name, getattr(system, name)).model_copy(update={key: value})
    return replace(system, **changes) if changes else system


def figures_file(system: System) -> bytes:
    """The content of a `measured_on.yaml` that says that a folder's tables were measured on this system."""
    sections = {
        name: getattr(system, name).model_dump(include=set(_SECTIONS[name].model_fields), exclude_none=True)
        for name in ("gpu", "node")
    }
    heading = "# The system that these tables were measured on. For other figures, aisim scales their times.\n"
    return (heading + dump_yaml({"data_dir": ".", **sections})).encode()


def record_of_figures(saved: System, edited: System) -> tuple[Path, bytes] | None:
    """The file to write before `edited` replaces `saved` on disk, where only `saved` knows its tables' figures."""
    is_origin = bool(saved._origins) and saved.measured_on.path.resolve() == saved.path.resolve()
    would_be_lost = saved.rates != edited.rates or bool(edited.inherited)
    return (saved.data_dir / MEASURED_ON, figures_file(saved)) if is_origin and would_be_lost else None


def with_data_dir(content: bytes, path: Path, data_dir: str) -> bytes:
    """The content of the system file at `path`, with its tables somewhere else."""
    from aisim_gui.spec.files.yaml_edits import NotInPlaceError, YamlText
    from aisim_gui.spec.workload.entry_data import plain_values

    try:
        text = decode_text(content, str(path)).replace("\r\n", "\n")
        return encode_like(YamlText(text).with_value(["data_dir"], data_dir), content)
    except NotInPlaceError:
        return dump_yaml(plain_values(parse_document(content, str(path)) | {"data_dir": data_dir})).encode()


def is_figure_of_system(target: str) -> bool:
    """Whether a change is of the system's file, and not of the nodes and links that it expands to."""
    return target in _SECTIONS


def figures_among(changes: Iterable[str]) -> tuple[str, ...]:
    """Those that are of the system's file, as `with_figures` takes them."""
    return tuple(text for text in changes if is_figure_of_system(Change.parse(text).target))


def with_figures(system: System, overrides: Iterable[str]) -> System:
    """A copy with each override, such as `gpu:mem_bw=4.8e12`, applied in turn."""
    for text in overrides:
        source = f"--set {quoted(text)}"
        if not (parts := _OVERRIDE.fullmatch(text)):
            raise InputError(Problem(source, 0, "", "expected SECTION:key=value, such as 'gpu:mem_bw=4.8e12'"))
        name, key, value = (part.strip() for part in parts.groups())
        if name not in _SECTIONS:
            raise InputError(Problem(source, 0, name, "unknown section" + suggestion(name, _SECTIONS)))
        if key not in (known := _SECTIONS[name].model_fields):
            raise InputError(Problem(source, 0, key, "is no figure that aisim uses" + suggestion(key, known)))
        before = record_in(system.written, name)
        written = before.holding((before | {key: None if value.lower() in ("null", "none") else value}).items())
        written.key_lines[key] = 0
        section = validate(_SECTIONS[name], _without_blanks(Record(written.items(), source)))
        _refuse_impossible((section, Record({key: value}, source)))
        document = system.written.holding((system.written | {name: written}).items())
        changes: dict[str, Any] = {name: section, "written": document, "unedited": system.unedited or system}
        system = _with_omitted_figures(replace(system, **changes))
    return system


def _numbers(section: _Section) -> Iterator[tuple[str, float]]:
    for key in type(section).model_fields:
        value = getattr(section, key)
        values = value.values() if isinstance(value, dict) else [value]
        yield from ((key, each) for each in values if isinstance(each, int | float))


def _refuse_impossible(*sections: tuple[_Section, Record]) -> None:
    problems = [
        Problem(written.file, written.line_of(key), key, doubt_about(key, value) or "")
        for section, written in sections
        for key, value in _numbers(section)
        if key in written and is_impossible(key, value)
    ]
    if problems:
        raise InputError(*problems)


def _without_blanks(record: Record) -> Record:
    """A key that is null counts as absent, as it does for the format's owner."""
    return record.holding(
        (key, _without_blanks(value) if isinstance(value, Record) else value)
        for key, value in record.items()
        if value is not None
    )
