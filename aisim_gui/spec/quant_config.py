"""Reading a checkpoint's quantisation config, which gives the quantisation mode of each module."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import AliasChoices, Field

from aisim_gui.spec.core.errors import InputError, quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import LenientSpec, record_in, validate
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.module_patterns import ModulePatterns
from aisim_gui.spec.quant import KvQuant

_EXCLUSION_KEYS = ("ignore", "exclude_modules", "modules_to_not_convert", "ignored_layers")
_EVERY_LINEAR = "Linear"

# Modes by `quant_algo`, which NVIDIA's Model Optimizer writes. That tool calibrates FP8 scales ahead of time.
_ALGORITHMS = {
    "fp8": "fp8_static",
    "fp8_per_channel_per_token": "fp8",
    "fp8_pb_wo": "fp8_block",
    "nvfp4": "nvfp4",
    "nvfp4_awq": "nvfp4",
    "w4a16_nvfp4": "w4a16_nvfp4",
    "w4a16_awq": "int4_wo",
    "w8a16": "int8_wo",
    "w8a8_sq_per_channel": "sq",
    "w4a8_awq": "w4afp8",
    "w4a8_mxfp4_fp8": "w4a8_mxfp4_mxfp8",
    "w4a16_mxfp4": "w4a16_mxfp4",
}
# Modes by `quant_method`, for the methods that have only one mode.
_METHODS = {"fbgemm_fp8": "fp8", "nvfp4": "nvfp4", "mxfp4": "w4a16_mxfp4"}
# Modes of compressed-tensors, by (format of the weights, format of the activations).
_FORMATS = {
    ("bfloat16", "bfloat16"): "bfloat16",
    ("fp8", "fp8"): "fp8",
    ("fp8", "bfloat16"): "int8_wo",  # one byte per weight, converted to bfloat16 for the product
    ("int8", "int8"): "sq",
    ("int8", "bfloat16"): "int8_wo",
    ("int4", "bfloat16"): "int4_wo",
    ("int4", "fp8"): "w4afp8",
    ("fp4", "fp4"): "nvfp4",
    ("fp4", "bfloat16"): "w4a16_nvfp4",
    ("mxfp4", "bfloat16"): "w4a16_mxfp4",
    ("mxfp4", "fp8"): "w4a8_mxfp4_mxfp8",
    ("mxfp4", "mxfp8"): "w4a8_mxfp4_mxfp8",
}
# In compressed-tensors, a group may also be a preset's name with a list of targets.
_PRESETS = {
    "unquantized": "bfloat16",
    "fp8": "fp8_static",
    "fp8_dynamic": "fp8",
    "fp8_block": "fp8_block",
    "w8a8": "sq",
    "int8": "sq",
    "w8a16": "int8_wo",
    "w4a16": "int4_wo",
    "w4a16_asym": "int4_wo",
    "w4afp8": "w4afp8",
    "nvfp4": "nvfp4",
    "nvfp4a16": "w4a16_nvfp4",
    "mxfp4a16": "w4a16_mxfp4",
}
_MX_GROUP_SIZE = 32


class _Format(LenientSpec):
    """The format of one tensor in compressed-tensors, with that library's defaults."""

    num_bits: int = 8
    type: str = "int"
    strategy: str | None = None
    group_size: int | None = None
    block_structure: object = None
    dynamic: bool | str = Field(False, union_mode="left_to_right")

    @property
    def name(self) -> str:
        kind = self.type.lower()
        if kind != "float":
            return f"{kind}{self.num_bits}"
        if self.num_bits == 16:
            return "bfloat16"
        return f"{'mx' * (self.group_size == _MX_GROUP_SIZE)}fp{self.num_bits}"


class _Group(LenientSpec):
    weights: _Format | None = None
    input_activations: _Format | None = None


class _Method(LenientSpec):
    quant_method: str | None = None
    quant_algo: str | None = None
    bits: int | None = Field(None, validation_alias=AliasChoices("bits", "w_bit"))
    activation_scheme: str | None = None
    lm_head: bool | None = None


@dataclass(frozen=True, eq=False)
class _Scheme:
    """A quantisation scheme in a config. `mode` is None if aisim has no mode for the scheme."""

    mode: str | None
    description: str
    place: Record
    key: str


@dataclass(frozen=True)
class QuantConfig:
    """The quantisation scheme of each module of a checkpoint.

    A module gets the scheme of the first rule that matches it, or else `others`. None means not quantised.
    """

    place: Record
    rules: Sequence[tuple[ModulePatterns, _Scheme | None]] = ()
    others: _Scheme | None = None

    @property
    def tells_experts_apart(self) -> bool:
        return any(patterns.tells_experts_apart for patterns, _ in self.rules)

    def mode_of(self, names: Sequence[str], known: Collection[str], flag: str, only_if_named: bool = False) -> str:
        """Return the mode of the module that has these names.

        With `only_if_named`, a module that no rule matches is not quantised. Raises InputError if the mode is not in
        `known`. The message suggests `flag` as the remedy.
        """
        matching = (scheme for patterns, scheme in self.rules if any(map(patterns.match, names)))
        if (scheme := next(matching, None if only_if_named else self.others)) is None:
            return "bfloat16"
        if scheme.mode is None or scheme.mode not in known:
            cause = f"{names[0]} is stored as {scheme.description}, which aisim cannot price; choose a mode with {flag}"
            raise scheme.place.error(scheme.key, cause)
        return scheme.mode

    def kv_cache(self) -> KvQuant | None:
        """Return the KV cache's mode, if the checkpoint states one. Raises InputError if it cannot be priced."""
        for key in ("kv_cache_quant_algo", "kv_cache_scheme"):
            if written := self.place.get(key):
                name = validate(_Format, written).name if isinstance(written, Record) else str(written).lower()
                if name not in ("fp8", "int8"):
                    cause = f"a KV cache in {quoted(name)} cannot be priced; choose a mode with --kv-quant"
                    raise self.place.error(key, cause)
                return "fp8" if name == "fp8" else "int8"
        return None


def read_quant_config(model_config: Record) -> QuantConfig:
    """Read a model's quantisation config. Raises InputError if it is invalid or has a feature with no price."""
    parent, key = _find_config(model_config)
    if not (config := record_in(parent, key)):
        return QuantConfig(config)
    _refuse_unpriced_features(config)
    rules: list[tuple[ModulePatterns, _Scheme | None]] = [
        (_patterns(config, name, _names(config, name)), None) for name in _EXCLUSION_KEYS
    ]
    others, by_regex = None, []
    for targets, scheme in _targeted_schemes(config, parent, key):
        if _EVERY_LINEAR in targets:
            others = scheme
        # As in compressed-tensors, a name takes precedence over a regular expression, and both over a class.
        regexes = [target for target in targets if target.startswith("re:")]
        rules.append((_patterns(scheme.place, scheme.key, set(targets) - {*regexes, _EVERY_LINEAR}), scheme))
        by_regex.append((_patterns(scheme.place, scheme.key, regexes), scheme))
    return QuantConfig(config, [*rules, *by_regex], others)


def config_file(model: Path) -> Path:
    """Return the path of a model's config, given that file or the folder that holds it."""
    return model / "config.json" if model.is_dir() else model


def quant_file_beside(config: Path) -> Path:
    """Return the path that Model Optimizer's file would have: `NAME_hf_quant_config.json` for `NAME_config.json`."""
    return config.parent / f"{config.name.removesuffix('config.json')}hf_quant_config.json"


def _find_config(model_config: Record) -> tuple[Record, str]:
    """Find the record and key that hold the quantisation config.

    Older compressed-tensors checkpoints use another key, and Model Optimizer's checkpoints may use a second file.
    """
    for key in ("quantization_config", "compression_config"):
        if model_config.get(key):
            return model_config, key
    beside = quant_file_beside(Path(model_config.file))
    if not beside.is_file():
        return model_config, "quantization_config"
    document = read_document(beside)
    if "quantization" in document:
        return document, "quantization"
    return document.holding([("quantization", document)]), "quantization"


def _refuse_unpriced_features(config: Record) -> None:
    def refusal(key: str, feature: str) -> InputError:
        return config.error(key, f"{feature} cannot be priced; choose one mode for all GEMMs with --quant")

    if record_in(config, "sparsity_config").get("format") not in (None, "dense"):
        raise refusal("sparsity_config", "weights that are stored sparse")
    if config.get("moe_sparsity_config"):
        raise refusal("moe_sparsity_config", "pruned experts")
    if isinstance(config.get("dynamic"), Record) and config["dynamic"]:
        raise refusal("dynamic", "GPTQ's overrides for single modules")


def _targeted_schemes(config: Record, parent: Record, key: str) -> Iterator[tuple[list[str], _Scheme]]:
    method = validate(_Method, config)
    if layers := record_in(config, "quantized_layers"):
        by_algorithm: dict[str, list[str]] = {}
        for name in layers:
            by_algorithm.setdefault(str(record_in(layers, name).get("quant_algo")), []).append(name)
        for algorithm, names in by_algorithm.items():
            yield names, _Scheme(_ALGORITHMS.get(algorithm.lower()), quoted(algorithm), config, "quantized_layers")
        if method.quant_method == "fp8":  # made from an fp8 checkpoint, so the unlisted modules are still fp8
            yield [_EVERY_LINEAR], _Scheme(_fp8_mode(config, method), "fp8", parent, key)
    elif (groups := record_in(config, "config_groups")) and str(method.quant_algo).lower() not in _ALGORITHMS:
        for name, group in groups.items():
            if isinstance(group, list):
                yield _names(groups, name), _Scheme(_PRESETS.get(name.lower()), quoted(name), groups, name)
            else:
                group = record_in(groups, name)
                yield _names(group, "targets") or [_EVERY_LINEAR], _Scheme(*_group_mode(group), groups, name)
    elif not _quantises_only_the_cache(config, method):
        targets = _names(config, "modules_in_block_to_quantize") or [_EVERY_LINEAR]
        yield targets + ["lm_head"] * bool(method.lm_head), _Scheme(*_method_mode(config, method), parent, key)


def _quantises_only_the_cache(config: Record, method: _Method) -> bool:
    names_no_scheme = not method.quant_algo and method.quant_method in (None, "modelopt", "compressed-tensors")
    return names_no_scheme and bool(config.get("kv_cache_quant_algo") or config.get("kv_cache_scheme"))


def _method_mode(config: Record, method: _Method) -> tuple[str | None, str]:
    name = (method.quant_algo or method.quant_method or "").lower()
    if name == "fp8":
        return _fp8_mode(config, method), name
    if name in ("awq", "gptq"):
        bits = method.bits or 4
        return {4: "int4_wo", 8: "int8_wo"}.get(bits), f"{bits}-bit {name}"
    return (_ALGORITHMS if method.quant_algo else _METHODS).get(name), quoted(name) if name else "an unnamed scheme"


def _fp8_mode(config: Record, method: _Method) -> str:
    if config.get("weight_block_size"):
        return "fp8_block"
    activations = method.activation_scheme or ("static" if method.quant_algo else "dynamic")
    return "fp8_static" if activations == "static" else "fp8"


def _group_mode(written: Record) -> tuple[str | None, str]:
    group = validate(_Group, written)
    weights, activations = (each.name if each else "bfloat16" for each in (group.weights, group.input_activations))
    mode = _FORMATS.get((weights, activations))
    if mode == "fp8" and group.weights and group.input_activations:
        if group.weights.strategy == "block" or group.weights.block_structure:
            mode = "fp8_block"
        elif not group.input_activations.dynamic:
            mode = "fp8_static"
    return mode, f"{quoted(weights)} weights with {quoted(activations)} activations"


def _names(record: Record, key: str) -> list[str]:
    """Read a list of module names. GPTQ nests its lists, and a single name needs no list."""
    written = record.get(key) or []
    items = written if isinstance(written, list) else [written]
    names = [name for item in items for name in (item if isinstance(item, list) else [item])]
    if not all(isinstance(name, str) for name in names):
        raise record.error(key, 'expected a list of module names, such as ["lm_head", "model.layers.0.*"]')
    return names


def _patterns(record: Record, key: str, patterns: Collection[str]) -> ModulePatterns:
    try:
        return ModulePatterns(patterns)
    except ValueError as error:
        raise record.error(key, str(error)) from None
