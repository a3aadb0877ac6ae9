"""`serve`, which runs a model under load."""

from collections.abc import Callable, Iterator, Sequence

from aisim_gui.operators import Deployment, Pricer
from aisim_gui.serving.cluster import Cluster, check_steps
from aisim_gui.serving.kv_pool import Request
from aisim_gui.serving.policy import Policy, policy_of
from aisim_gui.serving.pools import Pool, pool_of
from aisim_gui.serving.records import ChunkRows, RequestRows, SpanRows, StepRows, TransferRows
from aisim_gui.serving.served import Served
from aisim_gui.serving.step_times import StepTimes
from aisim_gui.serving.traffic import requests_of
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.serving import ServeRequest
from aisim_gui.spec.system import System
from aisim_gui.workers.worker_process import advance

_LEAST_BACKLOG, _LEAST_BACKLOG_SHARE = 20, 0.05
# A callback that is often passed the fraction done. It may raise to stop the work.
Progress = Callable[[float], None]


def serve(asked: ServeRequest, system: System | None = None, progress: Progress = advance) -> Served:
    """Serve a model. If `system` is given, it replaces the request's system file and overrides.

    Raises InputError for a layout that the model does not allow, or that cannot hold the weights and one request.
    """
    pricer, model = Pricer.of(asked, system), load_model(asked.model)
    layouts = filter(None, (asked.prefill_pool, asked))
    return serve_with([StepTimes(Deployment(pricer, model, layout)) for layout in layouts], asked, progress)


@collection_paused()
def serve_with(times: Sequence[StepTimes], asked: ServeRequest, progress: Progress = advance) -> Served:
    """Serve with the step times of each pool, which runs of the same layout can share."""
    deployment = times[-1].deployment
    pricer, model = deployment.pricer, deployment.plan.model
    requests, notes = requests_of(asked)
    longest = max(request.isl + request.osl for request in requests)
    if prefill := asked.prefill_pool:
        first = pool_of("prefill", times[0].deployment, prefill, max(request.isl for request in requests))
        pools: tuple[Pool, ...] = first, pool_of("decode", deployment, asked, longest, after=first)
    else:
        pools = (pool_of("both", deployment, asked, longest),)
    policy = policy_of(deployment, asked)
    if policy.chunked_prefill:
        check_steps(sum(each.isl - each.prefix for each in requests) / pools[0].step_tokens / pools[0].split.pp)
    cluster = Cluster(list(zip(pools, times, strict=True)), policy, model.layers, bool(model.experts))
    log = cluster.log
    if prefill:
        from aisim_gui.serving.kv_transfers import KvTransfers  # the engine is slow to import

        cluster.network = KvTransfers(cluster.environment, pricer.system, pools, log)
    cluster.run(requests, asked.concurrency, progress, is_steady=not asked.trace)
    rows = [
        (each.arrival_ms, each.first_token_ms, each.end_ms, each.isl, each.osl, each.reused, each.preemptions)
        for each in requests
    ]
    warnings = (
        *pricer.doubts,
        *notes,
        *filter(None, [model.length_warning(longest)]),
        *_queue_warnings(asked, pools[-1], policy),
        *_overload_warnings(requests) * (not asked.concurrency),
    )
    tables = SpanRows.of(log.spans), StepRows.of(log.steps), ChunkRows.of(log.chunks), TransferRows.of(log.transfers)
    log.clear()  # the cluster's reference cycles would keep these rows until the next full collection
    return Served(
        asked, pricer.system, model.name, pricer.backend, policy, pools, RequestRows.of(rows), *tables, warnings
    )


def _overload_warnings(requests: Sequence[Request]) -> list[str]:
    """Compare the arrivals with the first tokens over the later half of the arrivals, when any start-up is over."""
    first_ms, last_ms = requests[len(requests) // 2].arrival_ms, requests[-1].arrival_ms
    arrived = sum(each.arrival_ms > first_ms for each in requests)
    started = sum(first_ms < each.first_token_ms <= last_ms for each in requests)
    if arrived - started <= max(_LEAST_BACKLOG, _LEAST_BACKLOG_SHARE * arrived):
        return []
    rates = f"only {started:,} requests began while the last {arrived:,} arrived"
    return [f"{rates}, so the queue keeps growing; lower the rate, or use more GPUs"]


def _queue_warnings(asked: ServeRequest, pool: Pool, policy: Policy) -> Iterator[str]:
    concurrency, ranks = asked.concurrency or 0, len(pool.ranks)
    held = None if asked.prefix else pool.memory.kv_capacity_requests
    if held is not None and held < policy.max_batch and concurrency > held * ranks:
        full = f"the KV cache holds {held * ranks:,} of the {concurrency:,} requests at their longest"
        yield f"{full}, so the rest may queue; lower the concurrency, or use more GPUs"
    elif concurrency > policy.max_batch * ranks:
        full = f"the scheduler runs {policy.max_batch * ranks:,} of the {concurrency:,} requests at a time"
        yield f"{full}, so the rest queue; lower the concurrency, or raise max_batch"
