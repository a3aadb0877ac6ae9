"""`ModelConfig`: a language model as a stack of layers."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Quantity, counted, significant
from aisim_gui.spec.models.blocks import Block, Experts, FeedForward, LatentAttention, Mixer, MixerSpec
from aisim_gui.spec.quant import GemmQuant, KvQuant

MAX_LAYERS = 10_000
LAYERS, CONTEXT = Quantity(whole=True, positive=True, largest=MAX_LAYERS), Quantity(whole=True, positive=True)


@dataclass(frozen=True, slots=True)
class Layer:
    """A mixer and then a feed-forward block, either of which may be absent. Each reads `residuals` earlier streams."""

    mixer: Mixer | None
    ffn: FeedForward | None
    residuals: int = 1


@dataclass(frozen=True, slots=True)
class ModuleNames:
    """How a checkpoint names the modules of a layer, which its quantisation config refers to.

    `routed` lists the forms of a routed expert's name. `latent` holds the projections around the routed experts, and is
    None if they are never quantised.
    """

    layers: tuple[str, ...] = ("model.layers",)
    attention: str = "self_attn"
    recurrent: str = "linear_attn"
    ffn: str = "mlp"
    shared: str = "mlp.shared_experts"
    routed: tuple[str, ...] = ("mlp.experts.{expert}.{matrix}",)
    latent: str | None = None


@dataclass(frozen=True)
class ModelConfig:
    """A model. `context` is the longest sequence that it was made for, if that is known.

    A Hugging Face config has `module_names`, and its quant modes are not in the blocks until they are read from its
    checkpoint. In int4, `int4_group` weights share one 16-bit scale.
    """

    name: str
    hidden: int
    vocabulary: int
    stack: tuple[Layer, ...]
    context: int | None = None
    tied_embedding: bool = False
    head_quant: GemmQuant = "bfloat16"
    kv_quant: KvQuant | None = None
    int4_group: int | None = None
    module_names: ModuleNames | None = None
    written: Record = field(default_factory=Record, compare=False, repr=False)

    @property
    def layers(self) -> int:
        return len(self.stack)

    @cached_property
    def blocks(self) -> Counter[Block]:
        """Each distinct block, with the number of layers that have it."""
        return Counter(block for layer in self.stack for block in (layer.mixer, layer.ffn) if block)

    @property
    def heads(self) -> int:
        """The greatest common divisor of the mixers' heads, which tp must divide. It is 0 without a mixer."""
        return math.gcd(*(block.heads for block in self.blocks if isinstance(block, MixerSpec)))

    @property
    def experts(self) -> Experts | None:
        """The first block of experts, or None in a dense model."""
        return next((block for block in self.blocks if isinstance(block, Experts)), None)

    @property
    def has_latent_attention(self) -> bool:
        return any(isinstance(block, LatentAttention) for block in self.blocks)

    def parameters(self, active: bool = False) -> int:
        """Count the weights, without norms and biases. With `active`, count only the experts that one token visits."""
        in_layers = sum(block.parameters(self.hidden, active) * count for block, count in self.blocks.items())
        return in_layers + self.vocabulary * self.hidden * (1 if self.tied_embedding else 2)

    def describe(self) -> str:
        """Summarise the model's size, such as `36 layers, 117 B parameters (5.71 B active)`."""
        whole, active = (f"{significant(self.parameters(active) / 1e9)} B" for active in (False, True))
        return f"{counted(self.layers, 'layer')}, {whole} parameters" + f" ({active} active)" * bool(self.experts)

    def length_warning(self, tokens: int) -> str | None:
        """Return a warning if a request of this many tokens, input and output together, passes the context."""
        if self.context is None or tokens <= self.context:
            return None
        passes = f"a request of {tokens:,} tokens passes {self.name}'s context of {self.context:,}"
        return f"{passes}, so a server would refuse it; shorten the input or the output"
