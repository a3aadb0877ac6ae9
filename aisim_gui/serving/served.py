"""`Served`, the result of a run. It opens a request into its steps, and a step into operators or a workload."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from aisim_gui.llm.step_source import StepSource
from aisim_gui.operators import Breakdown, Chunk, Deployment, Pricer, StepLoad
from aisim_gui.operators.matrix.wording import format_count
from aisim_gui.operators.step.load import as_one_batch
from aisim_gui.serving.batch import decodes_in
from aisim_gui.serving.policy import Policy
from aisim_gui.serving.pools import Pool
from aisim_gui.serving.records import NS_PER_MS, ChunkRows, RequestRows, SpanRows, State, StepRows, TransferRows
from aisim_gui.serving.step_parts import StepParts, step_parts
from aisim_gui.serving.summary import Summary, summarise
from aisim_gui.spec.core.columns import Ints, rows_of
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.serving import ServeRequest
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.system import System
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import Workload, read_workload


@dataclass(frozen=True, eq=False)
class Served:
    """A finished run. A request is a row of `requests`, and a step is a row of `steps`."""

    asked: ServeRequest
    system: System
    model: str
    backend: str
    policy: Policy
    pools: tuple[Pool, ...]
    requests: RequestRows
    spans: SpanRows
    steps: StepRows
    chunks: ChunkRows
    transfers: TransferRows
    warnings: tuple[str, ...]

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.asked, self.requests, self.steps)

    @property
    def graph_gpus(self) -> int:
        """The number of GPUs in the system's graph that holds all the pools."""
        return self.pools[-1].first_gpus[-1] + self.pools[-1].split.gpus

    def headline(self) -> str:
        summary = self.summary
        times = {"to the first token": summary.ttft_ms, "per output token": summary.tpot_ms}
        parts = [f"{format_time(time_ms * NS_PER_MS)} {name}" for name, time_ms in times.items() if time_ms]
        return ", ".join((*parts, f"{format_count(summary.tokens_per_s_per_gpu)} tokens/s per GPU"))

    def pool_of(self, rank: int) -> Pool:
        return next(pool for pool in self.pools if rank in pool.ranks)

    def mean_ms_by_state(self) -> dict[State, float]:
        """Return the mean time that a request spends in each state."""
        spans = self.spans
        totals_ms = np.bincount(spans.state, spans.end_ms - spans.start_ms, len(State))
        return {state: float(totals_ms[state]) / len(self.requests) for state in State}

    def spans_of(self, request: int) -> Ints:
        return np.flatnonzero(self.spans.request == request)

    def steps_of(self, request: int) -> Ints:
        """Return the steps that ran a piece of the request's prompt, or decoded it."""
        spans, steps = self.spans, self.steps
        has_it = np.zeros(len(steps), dtype=np.bool_)
        has_it[self.chunks.step[self.chunks.request == request]] = True
        for span in np.flatnonzero((spans.request == request) & (spans.state == State.DECODE)):
            within = (steps.start_ms >= spans.start_ms[span]) & (steps.start_ms < spans.end_ms[span])
            has_it |= within & (steps.rank == spans.rank[span]) & (steps.decodes > 0)
        return np.flatnonzero(has_it)

    def load_of(self, step: int) -> StepLoad:
        """Return the work of a step or, in a pipeline, of its largest micro-batch."""
        steps, chunks, stages = self.steps, self.chunks, self.pool_of(int(self.steps.rank[step])).split.pp
        own = chunks.step == step
        pieces = list(rows_of(chunks.tokens[own], chunks.prefix[own], chunks.micro_batch[own]))
        loads = (
            StepLoad(
                tuple(Chunk(tokens, prefix) for tokens, prefix, where in pieces if where == micro_batch),
                decodes_in(micro_batch, int(steps.decodes[step]), stages),
                max(1, int(steps.context[step])),
            )
            for micro_batch in range(stages)
        )
        return max(loads, key=lambda load: load.tokens)

    def operators_of(self, step: int) -> Breakdown:
        """Price each operator of a step, with its source. Any other rank of its server is taken to do the same work."""
        return self._deployment_of(step).price(self.load_of(step))

    def parts_of(self, step: int) -> StepParts:
        """Account for the whole time of a step, starting from the sum of `operators_of`."""
        steps = self.steps
        step_ms, kernel_ms = float(steps.step_ms[step]), float(steps.kernel_ms[step])
        return step_parts(self._deployment_of(step), self.policy, self.load_of(step), step_ms, kernel_ms)

    def step_source(self, step: int) -> StepSource:
        """Return a step as the source of a workload on the system's graph, where its collectives cross links."""
        load = self.load_of(step)
        if chunk := as_one_batch(load.chunks):
            batch = {"batch": chunk.count, "isl": chunk.prefix + chunk.tokens, "prefix": chunk.prefix}
            batch |= {"decodes": load.decodes, "decode_context": load.context}
        else:
            batch = {"batch": load.decodes, "isl": max(1, load.context - 1), "prefix": 0}
        shared = self._layout_of(step).model_dump(include=StepRequest.model_fields.keys() - {"osl"}, exclude_none=True)
        settings = GraphSettings(phase="prefill" if load.chunks else "decode")
        return StepSource(StepRequest(**shared | batch), settings, None, on_own_system=True)

    def transfer_workload(self) -> Workload:
        """Return the KV transfers as a workload for the system's graph of `graph_gpus` GPUs."""
        from aisim_gui.serving.kv_transfers import pools_fabric  # the engine is slow to import

        fabric, moved = pools_fabric(self.system, self.pools), self.transfers
        gpus = [fabric.names[gpu] for gpu in fabric.nodes_of_kind["gpu"]]
        transactions = [
            {"id": f"request{request}.{src}.{dst}", "type": "dma", "src": gpus[src], "dst": gpus[dst]}
            | {"nbytes": nbytes, "at_ns": start_ms * NS_PER_MS}
            for request, src, dst, nbytes, start_ms in rows_of(
                moved.request, moved.src, moved.dst, moved.nbytes, moved.start_ms
            )
        ]
        workload = read_workload(as_record({"name": f"{self.model} KV transfers", "transactions": transactions}, ""))
        return replace(workload, gpus=self.graph_gpus)

    def as_json(self) -> dict[str, object]:
        summary = self.summary
        means = {key: getattr(summary, key) for key in ("ttft_ms", "tpot_ms", "tokens_per_s_per_user")}
        pools = [
            {"role": pool.role, "replicas": pool.replicas, **asdict(pool.split), "step_tokens": pool.step_tokens}
            | {"memory": pool.memory.as_json()}
            for pool in self.pools
        ]
        return {
            "system": self.system.name,
            "model": self.model,
            "backend": self.backend,
            "gpus": self.asked.total_gpus,
            "requests": len(self.requests),
            **means,
            **asdict(summary),
            "mean_ms_by_state": {state.name.lower(): time_ms for state, time_ms in self.mean_ms_by_state().items()},
            "scheduler": asdict(self.policy),
            "pools": pools,
            "warnings": list(self.warnings),
        }

    def _deployment_of(self, step: int) -> Deployment:
        return Deployment(Pricer.of(self.asked, self.system), load_model(self.asked.model), self._layout_of(step))

    def _layout_of(self, step: int) -> ServeRequest:
        is_prefill = self.pool_of(int(self.steps.rank[step])).role == "prefill"
        return (self.asked.prefill_pool if is_prefill else None) or self.asked
