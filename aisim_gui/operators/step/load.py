"""The work of one step on one replica: pieces of prompts, and requests that decode."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from aisim_gui.spec.step_settings import StepSettings

StepPhase = Literal["context", "generation"]


@dataclass(frozen=True, slots=True)
class Chunk:
    """`count` pieces of prompts. Each has `tokens` new tokens, which follow `prefix` cached tokens."""

    tokens: int
    prefix: int = 0
    count: int = 1


@dataclass(frozen=True, slots=True)
class StepLoad:
    """The prompt `chunks` of a step, and its `decodes`: requests that each add one token.

    `context` is the mean length of the decoding requests, including that token.
    """

    chunks: tuple[Chunk, ...] = ()
    decodes: int = 0
    context: int = 1

    @classmethod
    def of(cls, settings: StepSettings, phase: StepPhase) -> Self:
        """Return the prefill of the whole batch, or its first decode step."""
        if phase == "context":
            chunk = Chunk(settings.isl - settings.prefix, settings.prefix, settings.batch)
            return cls((chunk,), settings.decodes, settings.decode_context)
        return cls(decodes=settings.batch, context=settings.isl + 1)

    @property
    def tokens(self) -> int:
        return self.decodes + sum(chunk.tokens * chunk.count for chunk in self.chunks)

    @property
    def sequences(self) -> int:
        return self.decodes + sum(chunk.count for chunk in self.chunks)

    @property
    def phase(self) -> str:
        """The first word of the operators' names."""
        return "generation" if not self.chunks else "mixed" if self.decodes else "context"


def as_one_batch(chunks: Sequence[Chunk]) -> Chunk | None:
    """Return a batch of equal chunks with about as many tokens, and as many pairs of a query and a key, as these have.

    One kernel attends to all the chunks, and tables have only batches of equal lengths.
    """
    if len(chunks := [chunk for chunk in chunks if chunk.tokens and chunk.count]) < 2:
        return chunks[0] if chunks else None
    count = sum(chunk.count for chunk in chunks)
    tokens = round(sum(chunk.count * chunk.tokens for chunk in chunks) / count)
    twice_the_pairs = sum(chunk.count * chunk.tokens * (chunk.tokens + 2 * chunk.prefix) for chunk in chunks)
    return Chunk(tokens, max(0, round((twice_the_pairs / count / tokens - tokens) / 2)), count)
