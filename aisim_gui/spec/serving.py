"""The settings for serving a model under load, and for searching its deployments."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ValidationInfo, field_validator, model_validator

from aisim_gui.spec.core.units import Quantity, Share, Whole
from aisim_gui.spec.core.validation import Spec
from aisim_gui.spec.step_settings import DeploymentSettings, Length, PricingSettings, Ways

MAX_REQUESTS = 10**6
MAX_CONCURRENCY = 10**5
MAX_SERVING_GPUS = 4096

Order = Literal["decodes_first", "prompts_first"]
WhenFull = Literal["evict", "reserve"]
Requests = Annotated[int, Quantity(whole=True, positive=True, largest=MAX_REQUESTS)]
Milliseconds = Annotated[float, Quantity("ms", largest=1e9)]
Target = Annotated[float, Quantity("ms", positive=True, largest=1e9)]

_LOADS = ("concurrency", "rate", "trace")
LAYOUT_KEYS = ("tp", "pp", "dp", "moe_tp", "moe_ep")


class SchedulerSettings(Spec):
    """How a server forms its steps, and what it spends outside its kernels. None means the backend's default.

    `max_batch` is the most requests that one attention rank runs. With `lookahead`, a step is scheduled while the one
    before it runs. `request_ms` passes before a request reaches the scheduler. A step takes its kernels' table times ×
    `kernel_scale`, plus `sequence_ms` for each request in it. A step with a prompt takes at least `launch_ms` a layer.
    """

    max_batch: Length | None = None
    order: Order | None = None
    chunked_prefill: bool | None = None
    when_full: WhenFull | None = None
    lookahead: bool | None = None
    request_ms: Milliseconds | None = None
    launch_ms: Milliseconds | None = None
    sequence_ms: Milliseconds | None = None
    kernel_scale: Annotated[float, Quantity(positive=True, largest=1000)] | None = None


class TrafficSettings(Spec):
    """The requests' lengths, and the latency targets.

    Lengths are drawn uniformly from `range_ratio` to 1 times `isl` and `osl`. All prompts start with the same `prefix`
    tokens.
    """

    isl: Length | None = None
    osl: Length | None = None
    range_ratio: Share = 1.0
    prefix: Whole = 0
    seed: Whole = 0
    max_ttft_ms: Target | None = None
    max_tpot_ms: Target | None = None

    @field_validator("prefix")
    @classmethod
    def _check_prefix(cls, prefix: int, info: ValidationInfo) -> int:
        if (isl := info.data.get("isl")) and prefix >= isl:
            raise ValueError(f"is part of the input, so it must be less than isl ({isl}), found {prefix}")
        return prefix


class ServeRequest(SchedulerSettings, TrafficSettings, DeploymentSettings, PricingSettings):
    """Everything needed to serve a model. `system` and `model` are paths or bundled names.

    The load is one of `concurrency` (a closed loop), `rate` (Poisson arrivals a second) and `trace` (a CSV file). Each
    of the `replicas` is a whole copy of the layout. Any `prefill_` setting adds a pool that runs only prompts, and the
    main layout then decodes.
    """

    model: Path
    concurrency: Annotated[int, Quantity(whole=True, positive=True, largest=MAX_CONCURRENCY)] | None = None
    rate: Annotated[float, Quantity(positive=True, largest=1e9)] | None = None
    trace: Path | None = None
    requests: Requests | None = None
    replicas: Ways = 1
    prefill_replicas: Ways | None = None
    prefill_tp: Ways | None = None
    prefill_pp: Ways | None = None
    prefill_dp: Ways | None = None
    prefill_moe_tp: Ways | None = None
    prefill_moe_ep: Ways | None = None

    @model_validator(mode="after")
    def _check_load(self) -> Self:
        if len(given := [key for key in _LOADS if getattr(self, key)]) != 1:
            found = f"found {' and '.join(given)}" if given else "found none"
            raise ValueError(f"give one of concurrency, rate and trace as the load; {found}")
        if self.trace and (self.isl or self.osl or self.prefix or self.range_ratio < 1):
            raise ValueError("a trace gives each request's lengths; leave out isl, osl, prefix and range_ratio")
        if not (self.trace or (self.isl and self.osl)):
            raise ValueError("give isl and osl, the numbers of input and output tokens in a request")
        if self.total_gpus > MAX_SERVING_GPUS:
            raise ValueError(f"the deployment has {self.total_gpus:,} GPUs, past the limit of {MAX_SERVING_GPUS:,}")
        return self

    @property
    def prefill_pool(self) -> "ServeRequest | None":
        """This request with the layout and replicas of its prefill pool, or None if it has no such pool."""
        own = {key: getattr(self, f"prefill_{key}") for key in (*LAYOUT_KEYS, "replicas")}
        if not any(own.values()):
            return None
        defaults = {"tp": self.tp, "pp": 1, "dp": 1, "replicas": 1, "moe_tp": None, "moe_ep": None}
        cleared = {f"prefill_{key}": None for key in own} | {"moe_comm": None}
        return self.model_copy(update={key: own[key] or defaults[key] for key in own} | cleared)

    @property
    def total_gpus(self) -> int:
        pool = self.prefill_pool
        return self.gpus * self.replicas + (pool.total_gpus if pool else 0)


class SearchSettings(SchedulerSettings, TrafficSettings, DeploymentSettings):
    """What a search holds fixed. It may use up to `total_gpus` GPUs, and tries only the layout values that are set."""

    model: Path
    total_gpus: Annotated[int, Quantity(whole=True, positive=True, largest=MAX_SERVING_GPUS)]
    isl: Length
    osl: Length
