"""The load, the targets and the pools that the Serve and Search panels add to an operator query."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from aisim_gui.experiments.operator_query import OperatorQuery
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import validate
from aisim_gui.spec.serving import LAYOUT_KEYS, SearchSettings, ServeRequest
from aisim_gui.spec.step_settings import PricingSettings

Arrivals = Literal["concurrency", "rate", "trace"]
_QUANT_KEYS = ("quant", "moe_quant", "kv_quant")
_TARGET_KEYS = ("max_ttft_ms", "max_tpot_ms")
_NEEDS_A_MODEL = "a list of operators cannot be served; choose a model"


@dataclass(frozen=True, slots=True)
class ServingQuery:
    """The system, the model, its layout and the input length are those of an `OperatorQuery`.

    `arrivals` names the field that sets the load, and the `prefill_` fields count only if `disaggregated`. The other
    fields have the same meaning as in ServeRequest and SearchSettings, and any default that those give.
    """

    backend: str | None = None
    arrivals: Arrivals = "concurrency"
    concurrency: int = 32
    rate: float = 4.0
    trace: Path | None = None
    requests: int | None = None
    osl: int = 256
    range_ratio: float = 1.0
    max_ttft_ms: float | None = None
    max_tpot_ms: float | None = None
    replicas: int = 1
    disaggregated: bool = False
    prefill_tp: int | None = None
    prefill_dp: int = 1
    prefill_replicas: int = 1
    total_gpus: int = 8

    def pricing(self, query: OperatorQuery) -> PricingSettings:
        """Choose the backend's tables. The query's own version stays if it is one of that backend."""
        if self.backend is None or (query.tables and query.tables[0] == self.backend):
            return query.pricing()
        return query.pricing(backend=self.backend, backend_version=None)

    def request(self, query: OperatorQuery) -> ServeRequest:
        """Validate the two queries as a run. Raises InputError."""
        if self.arrivals == "trace" and self.trace is None:
            raise InputError(Problem("", 0, "", "choose a CSV of requests, with the columns at_ms, isl and osl"))
        keys = [*_QUANT_KEYS, *_TARGET_KEYS, *LAYOUT_KEYS, self.arrivals, "requests", "replicas"]
        keys += ["isl", "osl", "prefix", "range_ratio"] * (self.arrivals != "trace")
        keys += ["prefill_tp", "prefill_dp", "prefill_replicas"] * self.disaggregated
        return validate(ServeRequest, Record(self.pricing(query).model_dump() | self._values(query, keys)))

    def search_settings(self, query: OperatorQuery) -> SearchSettings:
        """Validate the two queries as a search, which tries its own layouts and loads. Raises InputError."""
        keys = [*_QUANT_KEYS, *_TARGET_KEYS, "isl", "osl", "prefix", "range_ratio", "total_gpus"]
        return validate(SearchSettings, Record(self._values(query, keys)))

    def _values(self, query: OperatorQuery, keys: list[str]) -> dict[str, Any]:
        if query.subject.kind != "model":
            raise InputError(Problem(str(query.subject.path), 0, "", _NEEDS_A_MODEL))
        given = asdict(query) | asdict(self)
        return {key: given[key] for key in keys if given[key] is not None} | {"model": query.subject.path}
