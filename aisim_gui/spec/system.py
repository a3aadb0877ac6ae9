"""Reading and overriding a GPU system, in the file format of NVIDIA's aiconfigurator. Values are in SI units."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from aisim_gui.spec.compute import ComputeType, peak_flops
from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import Format, Name, record_in, validate
from aisim_gui.spec.files.bundled import bundled, locate
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.operators import Tier
from aisim_gui.spec.system_keys import stray_keys
from aisim_gui.spec.system_ranges import doubt_about, is_impossible
from aisim_gui.spec.system_sections import GpuSection, MiscSection, NodeSection, Section
from aisim_gui.spec.table_origin import MEASURED_ON, folder_meant, has_collectives_table, origin_files, tables_folder
from aisim_gui.spec.topology.calibration import calibration_beside
from aisim_gui.spec.topology.overrides import Change

MAX_GPUS = 131_072


class _SystemFile(Section):
    format: Format = 1
    data_dir: Name
    gpu: GpuSection
    node: NodeSection
    misc: MiscSection = Field(default_factory=MiscSection)


SECTIONS: dict[str, type[Section]] = {"gpu": GpuSection, "node": NodeSection, "misc": MiscSection}
_KNOWN_KEYS = {name: tuple(model.model_fields) for name, model in ({"": _SystemFile} | SECTIONS).items()}
# The parameters that a file inherits from the measured system if it omits them. Compute rates and racks are not
# inherited: omitting them means that the system has none.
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
    """A GPU system.

    `written` is the whole file, including keys that aisim does not use. `data_dir` is the folder of measured tables. If
    this system has overrides, `unedited` is the system without them.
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
        return [f"{name}.{key}" for name in SECTIONS for key in getattr(self, name).model_extra]

    @property
    def doubts(self) -> list[str]:
        """Warnings about misspelt or misplaced keys, values in the wrong unit, and tables of unclear origin."""
        unlikely = (
            record_in(self.written, name).error(key, cause)
            for name in SECTIONS
            for key, value in _numbers(getattr(self, name))
            if (cause := doubt_about(key, value))
        )
        strays = stray_keys(self.written, _KNOWN_KEYS)
        return list(
            dict.fromkeys(map(str, (*strays, *unlikely, *self._mistyped_folder(), *self._conflicting_origins())))
        )

    @property
    def measured_on(self) -> "System":
        """The system as it was when the tables in `data_dir` were measured."""
        return self.origins[0] if self.origins else self.unedited or self

    @property
    def rates(self) -> dict[str, float | str | None]:
        """The parameters that a measured time depends on."""
        gpu = {key: getattr(self.gpu, key) for key in GpuSection.model_fields if key.endswith(("_bw", "_flops"))}
        node = (key for key in NodeSection.model_fields if key != "pcie_bw" and not key.endswith("_copy_efficiency"))
        return gpu | {key: getattr(self.node, key) for key in node}

    @property
    def calibration_file(self) -> Path | None:
        """The calibration of the collectives: this system's own file, or else the file that belongs to its tables."""
        candidates = [calibration_beside(self.path), *(calibration_beside(each.path) for each in self.origins[:1])]
        if self.origins and (original := bundled("system").get(self.data_dir.name)):
            # The bundled calibration was fitted to the same rows that aiconfigurator's own folder holds.
            candidates += [
                calibration_beside(self.data_dir.parent.with_name(original.name)),
                calibration_beside(original),
            ]
        return next((path for path in candidates if path.is_file()), None)

    @property
    def needs_fit(self) -> bool:
        """Whether the system has a table of measured collectives but no calibration."""
        return self.calibration_file is None and has_collectives_table(self.data_dir)

    @property
    def inherited(self) -> tuple[str, ...]:
        """The parameters that this system inherits from the measured system, written as overrides."""
        return tuple(
            f"{name}:{key}={getattr(section, key)!r}"
            for name, key in _INHERITED
            if key in (section := getattr(self, name)).model_fields_set
            and record_in(self.written, name).get(key) is None
        )

    @cached_property
    def origins(self) -> list["System"]:
        """The systems that the tables may have been measured on, the most likely first."""
        origins = []
        for path in origin_files(self.data_dir):
            try:
                origins.append(replace(_parse_system(read_document(path)), data_dir=self.data_dir))
            except InputError:
                if path.name == MEASURED_ON:
                    raise
        return origins

    def _mistyped_folder(self) -> Iterator[InputError]:
        if meant := folder_meant(self.path, str(self.written["data_dir"])):
            yield self.written.error("data_dir", f"does not exist, so no tables are used; did you mean {meant!r}?")

    def _conflicting_origins(self) -> Iterator[InputError]:
        if other := next((each for each in self.origins if each.rates != self.measured_on.rates), None):
            taken = self.measured_on.path.name
            cause = (
                f"{taken} and {other.path.name} use these tables with different parameters, and {taken} is taken as "
                f"the system that was measured; to settle this, copy the right file to {self.data_dir / MEASURED_ON}"
            )
            yield self.written.error("data_dir", cause)

    def peak_flops(self, compute_type: ComputeType) -> float:
        """Return the FLOP/s of one GPU. Raises InputError, naming the key, if the file has no usable rate."""
        return peak_flops(self.gpu, record_in(self.written, "gpu"), compute_type, f"the gpu of {self.name}")

    def nodes_for(self, gpus: int) -> int:
        return -(-gpus // self.node.num_gpus_per_node)

    def bandwidth_key(self, gpus: int) -> str:
        """Return the key under `node` whose bandwidth applies to a group of this many GPUs."""
        if gpus <= self.node.num_gpus_per_node:
            return "intra_node_bw"
        past_rack = self.node.num_gpus_per_rack is not None and gpus > self.node.num_gpus_per_rack
        return "inter_rack_bw" if past_rack and self.node.inter_rack_bw is not None else "inter_node_bw"

    def bandwidth_bytes_per_s(self, gpus: int) -> float:
        """Return the bandwidth per GPU and per direction, in a group of this many GPUs."""
        share = self.node.nic_share if gpus > self.gpus_per_domain else 1
        return float(getattr(self.node, self.bandwidth_key(gpus))) * share

    @property
    def gpus_per_domain(self) -> int:
        """The number of GPUs that reach each other without a NIC."""
        return (self.node.is_rack_one_domain and self.node.num_gpus_per_rack) or self.node.num_gpus_per_node

    def tier_of(self, pairs: Iterable[Sequence[int]]) -> Tier:
        """Return the outermost tier that any of these pairs of GPUs crosses. GPUs are numbered node by node."""
        per_node, per_rack = self.node.num_gpus_per_node, self.node.num_gpus_per_rack or MAX_GPUS
        locations = [[(gpu // per_rack, gpu % per_rack // per_node) for gpu in pair] for pair in pairs]
        if any(src[0] != dst[0] for src, dst in locations):
            return "inter_rack"
        return "inter_node" if any(src != dst for src, dst in locations) else "intra_node"

    def tier_bytes_per_s(self, tier: Tier) -> float:
        """Return a tier's bandwidth. Without `inter_rack_bw`, racks use the inter-node bandwidth."""
        return float(getattr(self.node, f"{tier}_bw") or self.node.inter_node_bw)


def load_system(path_or_name: str | Path) -> System:
    """Read a system file, or the bundled system of this name."""
    return read_system(read_document(locate(path_or_name, "system")))


def read_system(document: Record, any_scale: bool = False) -> System:
    """Build a system from its parsed file. Raises InputError.

    A value that no real system could have is an error too, unless `any_scale` is set.
    """
    return _with_inherited(_parse_system(document, any_scale))


def _parse_system(document: Record, any_scale: bool = False) -> System:
    if document.get("data_dir") is None:
        remedy = "add a line such as 'data_dir: data/my_gpu'; without measured tables, the folder need not exist"
        raise document.error("data_dir", f"is required; {remedy}")
    parsed = validate(_SystemFile, _without_nulls(document))
    if not any_scale:
        _refuse_impossible(*((getattr(parsed, name), record_in(document, name)) for name in SECTIONS))
    path = Path(document.file).absolute()
    return System(path, tables_folder(path, parsed.data_dir), parsed.gpu, parsed.node, parsed.misc, document)


def _with_inherited(system: System) -> System:
    """Fill in each omitted parameter of _INHERITED with the value that the tables were measured at."""
    omitted = [(name, key) for name, key in _INHERITED if key not in getattr(system, name).model_fields_set]
    changes: dict[str, Any] = {}
    for name, key in omitted if omitted and system.origins else ():
        if (value := getattr(getattr(system.measured_on, name), key)) != SECTIONS[name].model_fields[key].default:
            changes[name] = changes.get(name, getattr(system, name)).model_copy(update={key: value})
    return replace(system, **changes) if changes else system


def is_system_section(target: str) -> bool:
    """Tell whether a change's target is a section of the system file, and not an expanded node or link."""
    return target in SECTIONS


def system_overrides_in(changes: Iterable[str]) -> tuple[str, ...]:
    """Select the changes that apply to the system file. `with_system_overrides` accepts the result."""
    return tuple(text for text in changes if is_system_section(Change.parse(text).target))


def with_system_overrides(system: System, overrides: Iterable[str]) -> System:
    """Return a copy of a system with each override, such as `gpu:mem_bw=4.8e12`, applied in order."""
    for text in overrides:
        source = f"--set {quoted(text)}"
        if not (parts := _OVERRIDE.fullmatch(text)):
            raise InputError(Problem(source, 0, "", "expected SECTION:key=value, such as 'gpu:mem_bw=4.8e12'"))
        name, key, value = (part.strip() for part in parts.groups())
        if name not in SECTIONS:
            raise InputError(Problem(source, 0, name, "unknown section" + suggestion(name, SECTIONS)))
        if key not in (known := SECTIONS[name].model_fields):
            raise InputError(Problem(source, 0, key, "is not a parameter that aisim uses" + suggestion(key, known)))
        before = record_in(system.written, name)
        written = before.holding((before | {key: None if value.lower() in ("null", "none") else value}).items())
        written.key_lines[key] = 0
        section = validate(SECTIONS[name], _without_nulls(Record(written.items(), source)))
        _refuse_impossible((section, Record({key: value}, source)))
        document = system.written.holding((system.written | {name: written}).items())
        changes: dict[str, Any] = {name: section, "written": document, "unedited": system.unedited or system}
        system = _with_inherited(replace(system, **changes))
    return system


def _numbers(section: Section) -> Iterator[tuple[str, float]]:
    for key in type(section).model_fields:
        value = getattr(section, key)
        values = value.values() if isinstance(value, dict) else [value]
        yield from ((key, each) for each in values if isinstance(each, int | float))


def _refuse_impossible(*sections: tuple[Section, Record]) -> None:
    problems = [
        Problem(written.file, written.line_of(key), key, doubt_about(key, value) or "")
        for section, written in sections
        for key, value in _numbers(section)
        if key in written and is_impossible(key, value)
    ]
    if problems:
        raise InputError(*problems)


def _without_nulls(record: Record) -> Record:
    """Drop the keys whose value is null. aiconfigurator treats them as absent too."""
    return record.holding(
        (key, _without_nulls(value) if isinstance(value, Record) else value)
        for key, value in record.items()
        if value is not None
    )
