"""A request in a server, and the KV cache of one attention rank."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from aisim_gui.operators.step.memory import KvCache


@dataclass(slots=True, eq=False)
class Request:
    """A request. Its first `prefix` tokens are the same as those of the others in its `group`.

    `generated` counts its output tokens, up to the moment when it last joined the decodes. `computed` counts the tokens
    that are in the cache, during a prefill. `since_ms` is when its present state began.
    """

    id: int
    isl: int
    osl: int
    prefix: int = 0
    group: Hashable = None
    arrival_ms: float = 0.0
    queued_ms: float = 0.0
    since_ms: float = 0.0
    first_token_ms: float = 0.0
    end_ms: float = 0.0
    generated: int = 0
    computed: int = 0
    reused: int = 0
    preemptions: int = 0
    joined_at: int = 0
    prefilled_on: int | None = None  # the rank of a prefill pool that holds its cache


class KvPool:
    """The bytes that requests hold on each GPU of a rank.

    With `reserves`, a request holds its final length from the start. A shared prefix is stored once. It stays after its
    last request has left, until its room is needed.
    """

    def __init__(self, cache: KvCache, budget_bytes: float, reserves: bool, decodes: bool = True) -> None:
        self.budget_bytes, self.used_bytes = budget_bytes, 0.0
        self.growth_bytes = 0.0 if reserves else cache.token_bytes  # for each decoded token
        self._cache, self._reserves, self._decodes = cache, reserves, decodes
        self._held_bytes: dict[Request, float] = {}
        self._prefixes: dict[Hashable, int] = {}  # least recently used first
        self._users = defaultdict[Hashable, Counter[int]](Counter)  # by the length of prefix that they use

    def cached_tokens(self, request: Request) -> int:
        return min(request.prefix, self._prefixes.get(request.group, 0))

    def admit(self, request: Request, spare_bytes: float) -> int | None:
        """Take room for a request if `spare_bytes` remain after that. Return its cached tokens, or else None."""
        cache, prefix, group = self._cache, request.prefix, request.group
        final = request.isl + request.osl * self._decodes
        now = final if self._reserves else request.isl + request.generated
        # A window or a recurrent state is charged in full at once.
        own_bytes = cache.request_bytes(final) - (final - now + prefix) * cache.token_bytes
        cached = self.cached_tokens(request)
        added_bytes = own_bytes + (prefix - cached) * cache.token_bytes
        if prefix:
            self._users[group][prefix] += 1
        if not self.make_room(added_bytes + spare_bytes):
            self._leave_prefix(request)
            return None
        if prefix:
            self._prefixes[group] = max(prefix, self._prefixes.pop(group, 0))
        self._held_bytes[request] = own_bytes
        self.used_bytes += added_bytes
        return cached

    def release(self, request: Request, decoded: int = 0) -> None:
        """Free a request's room, which has grown by `decoded` tokens."""
        self.used_bytes -= self._held_bytes.pop(request) + decoded * self.growth_bytes
        self._leave_prefix(request)

    def make_room(self, nbytes: float) -> bool:
        """Drop the unused parts of prefixes until so many bytes are free. Return whether they are."""
        while self.used_bytes + nbytes > self.budget_bytes:
            for group, stored in self._prefixes.items():
                if (in_use := max(self._users[group], default=0)) < stored:
                    break
            else:
                return False
            self.used_bytes -= (stored - in_use) * self._cache.token_bytes
            self._prefixes[group] = in_use
            if not in_use:
                del self._prefixes[group]
        return True

    def _leave_prefix(self, request: Request) -> None:
        if request.prefix:
            self._users[request.group] -= Counter([request.prefix])
