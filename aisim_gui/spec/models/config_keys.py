"""Reading the keys of a Hugging Face config, so that a key which changes the architecture is never passed over."""

import difflib
import re
from collections.abc import Collection, Mapping

from aisim_gui.spec.core.errors import InputError, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.core.validation import record_in
from aisim_gui.spec.models.blocks import WIDTH, WIDTH_OR_ZERO

REMEDY = "describe the model in a model file, as the manual shows"

# An unknown key counts as a misspelling of an omitted key if the two are at least this similar.
_MISSPELLING_RATIO = 0.9
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
# Words of the keys that shape a model. Any switch or count may do so too.
_SHAPING = re.compile(
    r"expert|moe|layer|head|window|att(n|ention)|lora|rank|mamba|ssm|linear|sparse|index|kv|share|ffn|mlp|intermediate"
    r"|hidden|dim$|loop|recur|chunk|gate|mixer|conv|state|residual|block|latent|compress|mla|dense|parallel|stream"
    r"|query|depth|width|inner|repeat|topk|_steps$|nsa|qk_|^(use|enable|num|n)_"
)
# Keys with such words that change no price: positions, norms, biases, training, sampling, routers' choices, other
# media, and the layers for speculative decoding, which a plain step does not run.
_HARMLESS = re.compile(
    r"^_|^output_(attentions|hidden)|rope|rotary|alibi|dropout|pdrop|_eps|bias|loss|token_i(d|ndex)|softcap|(?<!qk_)norm$"
    r"|scal(e|ing|ar)(_factor)?$|^scale_|mtp|nextn|hidden_act|dtype|implementation|flash|quantization|compression_config"
    r"|^(?!.*expert).*(vision|image|video|audio)|jitter|temperature|_fp32$|ignore_index|^norm_|^no_repeat|_no_repeat"
    r"|^(moe_)?(renormalize|router_activation_func|shared_expert_overlap)$|^topk_(group|method)$"
    r"|^(num_expert_group|chunk_size_feed_forward|rescale_prenorm_residual|output_gate_type|n_(group|positions|ctx))$"
    r"|^use_(cache|mamba_kernels|grouped_topk|bfloat16|return_dict|logn_attn|dynamic_ntk)$|checkpoint|liger"
    r"|^num_(beam|return_sequences|logits_to_keep|labels)"
)
# What well-known keys stand for, to name it in a refusal.
_FEATURES = {
    "compress_ratios": "compressed attention",
    "hc_mult": "hyper-connections",
    "sparse_attention_config": "block-sparse attention",
    "num_kv_shared_layers": "layers that share a KV cache",
    "hidden_size_per_layer_input": "per-layer embeddings",
    "cross_attention_layers": "cross-attention",
    "add_cross_attention": "cross-attention",
    "is_encoder_decoder": "an encoder",
    "replace_with_linear": "a block replaced by one matrix",
    "sparsify": "sparse weights",
    "num_sink_tokens": "sink tokens",
    "qk_layernorm": "layer norms on queries and keys",
}
_FEATURES_WHEN_OFF = {"is_causal": "attention in both directions", "use_attention": "no attention"}


def is_set(value: object) -> bool:
    return bool(value) and str(value).lower() not in ("false", "0", "0.0", "none")


def unpriced_feature(record: Record) -> InputError | None:
    """Return the refusal of the first well-known feature that aisim cannot price, if the config has one."""
    for key, feature in (_FEATURES | _FEATURES_WHEN_OFF).items():
        if record.get(key) is not None and is_set(record[key]) == (key in _FEATURES):
            return record.error(key, f"the model has {feature}, which aisim cannot price")
    return None


class ConfigKeys:
    """A config's keys, with a record of which have been read. `defaults` stand for omitted keys, but not for null.

    A method that takes several names reads the first that is present. They are spellings of one key.
    """

    def __init__(self, record: Record, defaults: Mapping[str, int] | None = None) -> None:
        self.record = record
        self._defaults = defaults or {}
        self._read: set[str] = set()
        self._omitted: set[str] = set()
        self._sections: list[ConfigKeys] = []

    def size(self, *names: str, limits: Quantity = WIDTH) -> int:
        key, value = self._find(names)
        if value in (None, ""):
            self._check_spelling()
            raise self.record.error(key, "needs a value" if key in self.record else "is required")
        return self._whole(key, value, limits)

    def optional(self, *names: str, limits: Quantity = WIDTH_OR_ZERO) -> int:
        """Read a size, or 0 if it is null or omitted."""
        key, value = self._find(names)
        return 0 if value is None else self._whole(key, value, limits)

    def number(self, name: str) -> float:
        try:
            return float(Quantity(positive=True, largest=1e7)(self._find([name])[1]))
        except ValueError as error:
            raise self.record.error(name, str(error)) from None

    def flag(self, name: str, default: bool = False) -> bool:
        if (value := self._find([name])[1]) is None:
            return default
        if (flag := _FLAGS.get(str(value).lower())) is None:
            raise self.record.error(name, f"expected true or false, found {quoted(value)}")
        return flag

    def word(self, name: str, *known: str) -> str:
        """Read one of the `known` words. The first is the default."""
        value = self._find([name])[1]
        return known[0] if value is None else self._known(name, value, known)

    def numbers(self, name: str) -> list[int] | None:
        items = self._list(name)
        return None if items is None else [self._whole(name, item, WIDTH_OR_ZERO) for item in items]

    def per_layer(self, name: str, layers: int, *known: str) -> list[str] | None:
        """Read a list, or a text, with one of the `known` words for each layer."""
        text = self.record.get(name)
        items = list(str(self._find([name])[1])) if isinstance(text, str) and len(known[0]) == 1 else self._list(name)
        if items is not None and len(items) != layers:
            raise self.record.error(name, f"has {len(items)} entries for {layers} layers; give one per layer")
        return None if items is None else [self._known(name, item, known) for item in items]

    def section(self, name: str) -> "ConfigKeys":
        self._read.add(name)
        return self.nested(record_in(self.record, name))

    def nested(self, record: Record) -> "ConfigKeys":
        self._sections.append(ConfigKeys(record))
        return self._sections[-1]

    def ignore(self, *names: str) -> None:
        """Accept keys that the family's own code does not use, or that repeat another key."""
        self._read.update(names)

    def check_the_rest(self) -> None:
        """Refuse a key that was not read, if it is a misspelling or its name says that it shapes the model."""
        self._check_spelling()
        if refusal := unpriced_feature(self.record):
            raise refusal
        for key in self._unread():
            if is_set(self.record[key]) and _SHAPING.search(key.lower()):
                cause = "aisim does not know this key in this family, and it may change the architecture"
                raise self.record.error(key, f"{cause}; remove it if it does not, or {REMEDY}")
        for section in self._sections:
            section.check_the_rest()

    def _unread(self) -> list[str]:
        return [key for key in self.record if key not in self._read and not _HARMLESS.search(key.lower())]

    def _check_spelling(self) -> None:
        """Reject a misspelt key, because a default would hide the mistake."""
        omitted = sorted(self._omitted)
        for key in self._unread():
            if meant := difflib.get_close_matches(key.strip().lower(), omitted, n=1, cutoff=_MISSPELLING_RATIO):
                raise self.record.error(key, f"unknown key; did you mean {meant[0]!r}?")

    def _find(self, names: Collection[str]) -> tuple[str, object]:
        self._read.update(names)
        for name in names:
            if name in self.record:
                return name, self.record[name]
        self._omitted.update(names)
        return next(((name, self._defaults[name]) for name in names if name in self._defaults), (min(names), None))

    def _list(self, name: str) -> list[object] | None:
        value = self._find([name])[1]
        if value is None or isinstance(value, list):
            return value
        raise self.record.error(name, f"expected a list, found {quoted(value)}")

    def _whole(self, key: str, value: object, limits: Quantity) -> int:
        try:
            return int(limits(value))
        except ValueError as error:
            raise self.record.error(key, str(error)) from None

    def _known(self, key: str, value: object, known: Collection[str]) -> str:
        if not isinstance(value, str) or value not in known:
            raise self.record.error(key, f"aisim cannot price {quoted(value)} in this family" + suggestion("", known))
        return value
