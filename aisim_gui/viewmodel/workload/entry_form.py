"""The fields that the builder shows for one entry, their texts, and the entry that results from typing in one."""

import re
from typing import Any

import yaml

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.mapping import AUTO, SHAPE_KEYS
from aisim_gui.spec.tiled_launch import TILE_KEYS, TILE_KEYS_OF, is_tiled
from aisim_gui.spec.topology.collectives import ROOTED_TYPES
from aisim_gui.spec.topology.parameter_text import format_parameter, unit_of
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.workload.changes import value_at, with_value
from aisim_gui.spec.workload.entries import Entry
from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.spec.workload.generators import PATTERN_KEYS, Generator
from aisim_gui.spec.workload.replay import Replay
from aisim_gui.spec.workload.requests import Barrier, Collective, KernelLaunch, Multicast, format_size_rows, size_rows
from aisim_gui.viewmodel.workload.fields import (
    HOST_TRANSFER_ENDS,
    OTHER,
    SHAPE,
    choices_at,
    field_at,
    is_address,
    keys_in,
    names_in,
    takes_globs,
)
from aisim_gui.viewmodel.workload.node_roles import NodeRoles

_MAX_SHARDS_SHOWN = 8
_BARE_NUMBER = re.compile(r"[\d.]+")
_SERIES_KEYS = ("count", "gap_ns", "arrivals", "seed")
_FIRST_DIMENSIONS = {"outer": 32, "head_dim": 128, "elements": 2**20}
_ATTENTION_SHAPE = ("batch", "seq", "heads", "kv_heads", "head_dim")
# The fields of each tiled operator: its dimensions, and its other keys. Any other operator is one field of text.
_TILED_FIELDS = {
    "gemm": (SHAPE_KEYS["matmul"], ("quant",)),
    "context_attention": (_ATTENTION_SHAPE, ("prefix", "window", "fmha_quant", "kv_quant")),
    "generation_attention": (_ATTENTION_SHAPE, ("window", "kv_quant")),
    "elementwise": (("tokens", "dim_in", "dim_out"), ()),
}


def paths_of(entry: Entry) -> list[str]:
    """List the keys that get a field, as dotted paths, with the most used first."""
    spec, timing = entry.spec, ["at_ns", "delay_ns", "priority"]
    if isinstance(spec, KernelLaunch):
        return ["id", "after", *_launch_paths(entry, spec), *timing, OTHER]
    if isinstance(spec, Replay):
        return [
            "recorded",
            "world_size",
            "kernel_scale",
            "host_scale",
            "recorded_on",
            "gap_scale",
            "id",
            "after",
            *timing,
            OTHER,
        ]
    if isinstance(spec, Barrier):
        return ["id", "after", "node", "at_ns", "delay_ns", OTHER]
    if isinstance(spec, Collective):
        root, sizes = ["root"] * (spec.type in ROOTED_TYPES), ["sizes"] * (spec.type == "alltoall")
        return ["id", "after", "type", "nbytes", "ranks", *root, *sizes, "algorithm", "channels", *timing, OTHER]
    on_network = ["network", "packet_bytes"] * (spec.type not in HOST_TRANSFER_ENDS)
    ends = HOST_TRANSFER_ENDS.get(spec.type, ("src", "dst"))
    if isinstance(spec, Multicast):
        return ["id", "after", *ends, "nbytes", *timing, *on_network, "posted", "linked", OTHER]
    posted = ["posted"] * (spec.type == "dma")
    series = [_SERIES_KEYS[0], *PATTERN_KEYS[spec.generate], *_SERIES_KEYS[1:]] if isinstance(spec, Generator) else []
    return ["id", "after", "generate", "type", *ends, "nbytes", *series, *timing, *on_network, *posted, OTHER]


def label_at(entry: Entry, path: str) -> str:
    """Return a field's label. That of a shard's PEs starts with the name of the tensor."""
    if path.startswith("args.") and path.endswith(".pe"):
        number = path.split(".")[1]
        return f"{str(value_at(entry.written, f'args.{number}.name') or f'Arg {number}')[:8]} on"
    return field_at(path).label


def text_at(entry: Entry, path: str) -> str:
    """Return a field's text, which `edited_keys` reads back to the same value. A choice has its default, if unset."""
    data = entry_data(entry)
    if path == OTHER:
        return one_line(other_keys(data, paths_of(entry)))
    if path == SHAPE:
        return " × ".join(str(data["operator"][key]) for key in shape_keys(data))
    if path == "mapping.caches":
        return "false" if isinstance(entry.spec, KernelLaunch) and _bypasses_caches(entry.spec) else AUTO
    if path in ("posted", "linked"):
        return str(getattr(entry.spec, path)).lower()
    if f"{path}_pa" in data:
        return hex(address) if isinstance(address := data[f"{path}_pa"], int) else str(address)
    if choices := choices_at(path, data["type"]):
        if isinstance(flag := getattr(entry.spec, path, None), bool):
            return str(flag)
        return str(getattr(entry.spec, path, None) or value_at(data, path) or next(iter(choices)))
    if (value := value_at(data, path)) is None:
        return ""
    if isinstance(value, dict):
        return one_line(value)
    if path == "sizes" and value and isinstance(value[0], list):
        return format_size_rows(value)
    if isinstance(value, int | float | str) and (unit := unit_of(path)):  # YAML leaves 1e7 as text
        text = format_parameter(value, unit, 19)
        return f"{text} {unit}" if _BARE_NUMBER.fullmatch(text) else text
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def tile_paths_set(entry: Entry) -> list[str]:
    """List the keys with which a tiled launch overrides the automatic tiles."""
    paths = (f"mapping.{key}" for key in TILE_KEYS) if is_tiled(entry.written) else ()
    return [path for path in paths if value_at(entry.written, path) is not None]


def edited_keys(entry: Entry, path: str, text: str, roles: NodeRoles | None = None) -> dict[str, Any]:
    """Return the entry's keys after one field is set to `text`. Raises InputError.

    A change of type, pattern or kernel also changes the keys that depend on it. `roles` supplies any new end.
    """
    data, text = entry_data(entry), text.strip()
    if path == OTHER:
        others = other_keys(data, paths_of(entry))
        return {key: value for key, value in data.items() if key not in others} | keys_in(text, OTHER)
    if path == SHAPE:
        return _with_shape(data, text)
    if path == "sizes" and text:
        return {key: value for key, value in data.items() if key not in ("nbytes", "algorithm")} | {
            path: size_rows(text)
        }
    if isinstance(entry.spec, Collective) and "sizes" in data and path in ("sizes", "nbytes", "type"):
        del data["sizes"]  # the shares become even again
        data["nbytes"] = entry.spec.buffer_bytes
    if path in ("type", "generate"):
        return _with_kind(data, path, text, roles)
    if path == "operator.op":
        old = data["operator"]
        shape = {key: old.get(key, _FIRST_DIMENSIONS.get(key, 1024)) for key in SHAPE_KEYS.get(text, ())}
        return dict(with_value(data | {"operator": {"op": text, **shape}}, "mapping.split_k", None))
    if path == "id" and not text:
        raise InputError(Problem("", 0, "id", "needs a name"))
    data.pop(f"{path}_pa", None)
    if path in ("src", "dst") and is_address(text):
        return {key: value for key, value in data.items() if key != path} | {f"{path}_pa": text}
    value: object = text
    if path == "operator":
        value = keys_in(text, path)
    elif path in ("after", "ranks") or (
        "," in text and field_at(path).names and takes_globs(data["type"], entry.generates, path)
    ):
        value = names_in(text)
    return dict(with_value(data, path, value or None))


def other_keys(data: dict[str, Any], paths: list[str]) -> dict[str, Any]:
    """Return the keys that have no field. A launch's `args` stay among them, so that tensors can be added."""
    shown = {"type", *(path.partition(".")[0] for path in paths)} - {"args"}
    return {key: value for key, value in data.items() if key.removesuffix("_pa") not in shown}


def one_line(data: dict[str, Any]) -> str:
    if not data:  # true of most rows, and PyYAML is slow to start
        return ""
    text = yaml.safe_dump(data, default_flow_style=True, sort_keys=False, allow_unicode=True, width=2**30)
    return text.strip()[1:-1]


def _launch_paths(entry: Entry, launch: KernelLaunch) -> list[str]:
    if launch.compute_ns is not None:
        return ["ranks", "compute_ns"]
    if not launch.mapping:
        shards = [(number, shard) for number, each in enumerate(launch.args) for shard in range(len(each.shards))]
        return ["operator"] + [
            f"args.{number}.shards.{shard}.{key}"
            for number, shard in shards[:_MAX_SHARDS_SHOWN]
            for key in ("pe", "memory", "nbytes")
        ]
    shape = [f"operator.{key}" for key in shape_keys(entry.written)]
    if is_tiled(entry.written) and (op := entry.written["operator"]["op"]) not in SHAPE_KEYS:
        own = [*shape, *(f"operator.{key}" for key in _TILED_FIELDS[op][1])] if shape else ["operator"]
        keys = (*TILE_KEYS_OF.get(op, ()), "caches", "pes", "memory", "weight_memory", "output_memory", "pe_flops")
        return [*own, *(f"mapping.{key}" for key in keys)]
    if is_tiled(entry.written):  # a matmul with `mapping: auto`; any key of a mapping would stop its tiling
        return shape
    places = ["pes", "memory", *["weight_memory"] * ("operator.m" in shape), "output_memory", "pe_flops"]
    splits = ["split_k", "order"] * bool({"operator.k", "operator.elements"}.intersection(shape))
    return ["operator.op", *shape, *(f"mapping.{key}" for key in ("input", "accumulator", *places, *splits))]


def _bypasses_caches(launch: KernelLaunch) -> bool:
    return launch.mapping is not None and launch.mapping.caches is False


def shape_keys(data: dict[str, Any]) -> tuple[str, ...]:
    """Return the dimensions of a mapped launch's operator, or none if the builder has no fields for them."""
    op = data["operator"]["op"]
    return _TILED_FIELDS[op][0] if op in _TILED_FIELDS else SHAPE_KEYS.get(op, ())


def _with_shape(data: dict[str, Any], text: str) -> dict[str, Any]:
    keys, sizes = shape_keys(data), re.split(r"\s*[×x*,]\s*|\s+", text)
    if len(sizes) != len(keys):
        raise InputError(Problem("", 0, "", f"write {' × '.join(keys)}, such as {' x '.join(['1024'] * len(keys))}"))
    return data | {"operator": data["operator"] | dict(zip(keys, sizes, strict=True))}


def _with_kind(data: dict[str, Any], key: str, value: str, roles: NodeRoles | None) -> dict[str, Any]:
    """Change the type or the pattern, and keep the entry runnable."""
    new, old_type = dict(with_value(data, key, value or None)), data["type"]
    new_type, pattern = new.get("type", "dma"), new.get("generate", "")
    if "algorithm" in new and new["algorithm"] not in choices_at("algorithm", new_type):
        del new["algorithm"]
    if new_type not in ROOTED_TYPES:
        new.pop("root", None)
    if not choices_at("type", new_type) or choices_at("algorithm", new_type):
        return new
    if old_type.endswith("_read") != new_type.endswith("_read"):  # the same node still starts the transfer
        swapped = {"src": "dst", "dst": "src", "src_pa": "dst_pa", "dst_pa": "src_pa"}
        new = {swapped.get(name, name): each for name, each in new.items()}
    dropped = [name for own, names in PATTERN_KEYS.items() if own != pattern for name in names]
    dropped += [*_SERIES_KEYS * (not pattern), *["posted"] * (new_type != "dma")]
    ends = HOST_TRANSFER_ENDS.get(new_type, ("src", "dst"))
    if len(ends) == 1:
        dropped += ["network", "packet_bytes", "issue_ns", *({"src", "dst"} - {*ends})]
    new = {name: each for name, each in new.items() if name not in dropped}
    if pattern == "size_sweep":
        new.setdefault("max_bytes", "64 MiB")
    return _with_ends(new, ends, roles) if roles else new


def _with_ends(data: dict[str, Any], ends: tuple[str, ...], roles: NodeRoles) -> dict[str, Any]:
    """Fill in a missing end. For a single transfer, replace each glob with one of its nodes."""
    for end in ends:
        if end not in data and f"{end}_pa" not in data:
            data[end] = roles.senders.written
        if end in data and "generate" not in data:
            patterns = data[end] if isinstance(data[end], list) else [data[end]]
            ids = [name for each in patterns for name in matching(str(each), roles.chip.topology.nodes)] or patterns
            data[end] = ids[0 if end == "src" else -1]
    return data
