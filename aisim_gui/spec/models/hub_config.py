"""Building a model from its Hugging Face config.json."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aisim_gui.spec.core.errors import InputError, quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import record_in
from aisim_gui.spec.models.config_keys import REMEDY, ConfigKeys, unpriced_feature
from aisim_gui.spec.models.families import ALIASES, FAMILIES, Family
from aisim_gui.spec.models.model import CONTEXT, ModelConfig

# A multimodal config may keep these beside its `text_config`.
_OUTER_KEYS = ("tie_word_embeddings", "quantization_config", "compression_config")
_WRAPPED_LAYERS = ("model.language_model.layers", "language_model.model.layers")


def read_hub_config(document: Record) -> ModelConfig:
    """Build a model, or the language model in a multimodal one. Raises InputError if it cannot be priced."""
    text = _text_config(document)
    family = _family(text) or _family(document)
    if family is None:
        cause = "is required, unless model_type is given; is this a Hugging Face config.json?"
        raise document.error("architectures", cause)
    keys, names = ConfigKeys(text, family.defaults), family.names
    model = ModelConfig(
        name=_name(Path(document.file)),
        hidden=keys.size("hidden_size"),
        stack=tuple(family.stack(keys)),
        vocabulary=keys.size("vocab_size"),
        context=_context(keys),
        tied_embedding=keys.flag("tie_word_embeddings", default=family is FAMILIES["gemma4"]),
        int4_group=_group_size(text.get("quantization_config") or text.get("compression_config")),
        module_names=names if text is document else replace(names, layers=(*_WRAPPED_LAYERS, *names.layers)),
        written=text,
    )
    keys.check_the_rest()
    return model


def _text_config(document: Record) -> Record:
    if not (inner := record_in(document, "text_config")):
        return document
    outer = {key: document[key] for key in _OUTER_KEYS if document.get(key) and not inner.get(key)}
    text = inner.holding((inner | outer).items())
    text.key_lines |= {key: document.line_of(key) for key in outer}
    return text


def _family(config: Record) -> Family | None:
    architectures = config.get("architectures")
    architecture = architectures[0] if isinstance(architectures, list) and architectures else architectures
    families = []
    for key, name in (("architectures", architecture), ("model_type", config.get("model_type"))):
        if name:
            word = re.sub(r"(forcausallm|forconditionalgeneration|model|_text)$|[-_]", "", str(name).strip().lower())
            if (family := FAMILIES.get(ALIASES.get(word, word))) is None:
                titles = ", ".join(dict.fromkeys(each.title for each in FAMILIES.values()))
                cause = f"{quoted(name)} is not supported; aisim reads the configs of {titles}. Otherwise, {REMEDY}"
                raise unpriced_feature(config) or config.error(key, cause)
            families.append(family)
    # Llama's code runs Mistral's weights, and many configs name one of each.
    if len({each.stack for each in families}) > 1 and {each.title for each in families} != {"Llama", "Mistral"}:
        cause = f"names another family than architectures, {quoted(architecture)}; correct one of them"
        raise config.error("model_type", cause)
    return families[-1] if families else None


def _context(keys: ConfigKeys) -> int | None:
    """Read the longest sequence. YaRN scaling may stretch it past `max_position_embeddings`."""
    context = 0
    with suppress(InputError):  # the length only decides a warning
        context = keys.optional("max_position_embeddings", limits=CONTEXT)
        rope = record_in(keys.record, "rope_scaling") or record_in(keys.record, "rope_parameters")
        if "yarn" in (rope.get("rope_type"), rope.get("type")):
            scaling = ConfigKeys(rope)
            original = scaling.optional("original_max_position_embeddings") or context
            context = max(context, int(original * scaling.number("factor")))
    return context or None


def _group_size(quantisation: object) -> int | None:
    """Find how many int4 weights share a scale, wherever the quantisation config says it."""
    if not isinstance(quantisation, Record):
        return None
    if quantisation.get("type") != "float" and "4" in (quantisation.get(key) for key in ("num_bits", "bits", "w_bit")):
        with suppress(InputError):  # -1 means one scale for each row
            return ConfigKeys(quantisation).optional("group_size", "q_group_size") or None
    return next(filter(None, map(_group_size, quantisation.values())), None)


def _name(path: Path) -> str:
    return path.absolute().parent.name if path.stem == "config" else path.stem.removesuffix("_config")
