"""Reading and writing a model file, which names its blocks and lists its layers."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import FORMAT, Format, Name, Spec, record_in, records_in, validate
from aisim_gui.spec.models.blocks import BLOCKS, Attention, Block, FeedForward, LatentAttention, Mixer, Width
from aisim_gui.spec.models.model import CONTEXT, LAYERS, MAX_LAYERS, Layer, ModelConfig
from aisim_gui.spec.quant import GemmQuant, KvQuant

_LONGEST_PERIOD = 24


class _Sizes(Spec):
    hidden: Width
    vocabulary: Width
    context: Annotated[int, BeforeValidator(CONTEXT)] | None = None
    tied_embedding: bool = False
    head_quant: GemmQuant = "bfloat16"
    kv_quant: KvQuant | None = None
    int4_group: Width | None = None


class ModelFile(_Sizes):
    format: Format = FORMAT
    name: Name | None = None
    description: str | None = None
    blocks: Any
    layers: Any


class LayerEntry(Spec):
    """One layer, or a list of `layers`, `repeat` times over."""

    repeat: Annotated[int, BeforeValidator(LAYERS)] = 1
    mixer: Name | None = None
    ffn: Name | None = None
    residuals: Width = 1
    layers: Any = None


def is_model_file(document: Record) -> bool:
    """Tell a model file from a Hugging Face config."""
    return document.keys().isdisjoint(("architectures", "model_type")) and not document.keys().isdisjoint(
        ("blocks", "layers", "vocabulary")
    )


def read_model_file(document: Record) -> ModelConfig:
    """Build the model that a file describes. Raises InputError."""
    header, written = validate(ModelFile, document), record_in(document, "blocks")
    blocks, problems = {}, Problems()
    for name in written:
        with problems.gathered():
            blocks[name] = _read_block(record_in(written, name))
    problems.raise_if_any()
    stack = tuple(_read_layers(document, blocks))
    sizes = header.model_dump(include=set(_Sizes.model_fields))
    return ModelConfig(header.name or Path(document.file).stem, stack=stack, written=document, **sizes)


def _read_block(record: Record) -> Block:
    if (kind := record.get("type")) in (None, ""):
        raise record.error("type", f"is required; choose from {', '.join(BLOCKS)}")
    if not isinstance(kind, str) or kind not in BLOCKS:
        raise record.error("type", f"unknown block type {quoted(kind)}" + suggestion(kind, BLOCKS))
    block = validate(BLOCKS[kind], record)
    for matrix in block.quants.keys() - set(block.matrices):
        cause = "this block has no such matrix" + (suggestion(matrix, block.matrices) or "; use quant or moe_quant")
        raise record_in(record, "quants").error(matrix, cause)
    if isinstance(block, Attention) and block.chunked and not block.window:
        raise record.error("chunked", "needs a window, which is the length of a chunk")
    return block


def _read_layers(parent: Record, blocks: dict[str, Block]) -> list[Layer]:
    if not (records := records_in(parent, "layers")):
        raise parent.error("layers", "needs at least one entry, such as {repeat: 32, mixer: NAME, ffn: NAME}")
    stack: list[Layer] = []
    for record in records:
        entry = validate(LayerEntry, record)
        if "layers" not in record:
            group = [_read_layer(record, entry, blocks)]
        elif extra := record.keys() - {"layers", "repeat"}:
            raise record.error(min(extra), "cannot stand beside layers; move it into an entry of that list")
        else:
            group = _read_layers(record, blocks)
        if len(stack) + len(group) * entry.repeat > MAX_LAYERS:
            raise record.error("repeat", f"takes the model past the limit of {MAX_LAYERS:,} layers")
        stack += group * entry.repeat
    return stack


def _read_layer(record: Record, entry: LayerEntry, blocks: dict[str, Block]) -> Layer:
    def named(key: str, name: str | None, kinds: Any) -> Any:
        if name is None:
            return None
        if name not in blocks:
            raise record.error(key, f"no block is named {quoted(name)}" + suggestion(name, blocks))
        if not isinstance(blocks[name], kinds):
            other = "ffn" if key == "mixer" else "mixer"
            raise record.error(key, f"{quoted(name)} is of type {blocks[name].type}; give it as the layer's {other}")
        return blocks[name]

    if not (entry.mixer or entry.ffn):
        raise record.error("", "a layer needs a mixer, an ffn or both; give the name of a block")
    return Layer(named("mixer", entry.mixer, Mixer), named("ffn", entry.ffn, FeedForward), entry.residuals)


def model_document(model: ModelConfig) -> dict[str, Any]:
    """Return the content of a model file. Defaults and empty layers are left out, and repeated layers are folded."""
    names, uses = {}, Counter[str]()
    for block in model.blocks:
        uses[stem := _stem(block)] += 1
        names[block] = stem if uses[stem] == 1 else f"{stem}_{uses[stem]}"
    entries = [
        {key: names[block] for key, block in (("mixer", layer.mixer), ("ffn", layer.ffn)) if block}
        | ({"residuals": layer.residuals} if layer.residuals > 1 else {})
        for layer in model.stack
        if layer.mixer or layer.ffn
    ]
    sizes = {
        key: value for key, field in _Sizes.model_fields.items() if (value := getattr(model, key)) != field.default
    }
    blocks = {name: _block_keys(block) for block, name in names.items()}
    return {"name": model.name, **sizes, "blocks": blocks, "layers": _folded(entries)}


def _stem(block: Block) -> str:
    if isinstance(block, Attention) and block.window:
        return "window_attention"
    return "sparse_attention" if isinstance(block, LatentAttention) and block.topk else block.type


def _block_keys(block: Block) -> dict[str, Any]:
    keys = block.model_dump(exclude_defaults=True)
    return {"type": block.type} | {key: keys[key] for key in sorted(keys, key=lambda key: "quant" in key)}


def _folded(entries: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Fold each run of a repeated pattern into one entry, choosing at each layer the pattern that covers the most."""
    folded, start = [], 0

    def repeats(period: int) -> int:
        count, pattern = 1, entries[start : start + period]
        while entries[start + count * period : start + (count + 1) * period] == pattern:
            count += 1
        return count

    while start < len(entries):
        runs = [(period, count) for period in range(1, _LONGEST_PERIOD + 1) if (count := repeats(period)) > 1]
        period, count = max(runs, key=lambda run: run[0] * run[1], default=(1, 1))
        body = entries[start] if period == 1 else {"layers": _folded(entries[start : start + period])}
        folded.append(({"repeat": count} if count > 1 else {}) | body)
        start += period * count
    return folded
