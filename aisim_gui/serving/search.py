"""Searching the layouts and loads of a deployment for the best trade of throughput against speed."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

from aisim_gui.operators import Deployment, Pricer
from aisim_gui.operators.matrix.wording import format_count
from aisim_gui.serving.pools import describe_split
from aisim_gui.serving.run import Progress, serve_with
from aisim_gui.serving.step_times import StepTimes
from aisim_gui.serving.summary import Summary
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.model_config import ModelConfig, load_model
from aisim_gui.spec.parallelism import Split
from aisim_gui.spec.serving import LAYOUT_KEYS, MAX_CONCURRENCY, SearchSettings, ServeRequest
from aisim_gui.spec.step_settings import PricingSettings
from aisim_gui.spec.system import System
from aisim_gui.workers.worker_process import advance

_MAX_REPLICA_GPUS, _MAX_TP, _MAX_PP = 64, 16, 4
# Unless the user sets `max_batch`, a search stops at these loads on a micro-batch and on a replica.
_MAX_BATCH, _MAX_CONCURRENCY = 512, 4096
# A layout's load stops doubling once that adds less than this to its throughput.
_LEAST_GAIN = 1.05
_BISECTIONS = 3


@dataclass(frozen=True)
class Candidate:
    """A system to search. If `system` is given, it replaces the file and overrides of `pricing`."""

    pricing: PricingSettings
    system: System | None = None
    name: str = ""


@dataclass(frozen=True)
class Point:
    """A layout under a load. `asked` runs one of its `replicas`, which all behave alike, and `summary` is that run's.

    `tokens_per_s_per_gpu` counts all the GPUs of the search, even any that no replica uses.
    """

    asked: ServeRequest
    split: Split
    replicas: int
    summary: Summary
    tokens_per_s_per_gpu: float
    meets_targets: bool
    is_on_front: bool = False

    @property
    def tokens_per_s_per_user(self) -> float:
        return self.summary.tokens_per_s_per_user or 1e3 / self.summary.ttft_ms

    @property
    def concurrency(self) -> int:
        """The requests in flight over all the replicas."""
        return (self.asked.concurrency or 0) * self.replicas

    @property
    def layout(self) -> str:
        return f"{self.replicas} × " * (self.replicas > 1) + describe_split(self.split)

    def as_json(self) -> dict[str, object]:
        own = (
            "replicas",
            "concurrency",
            "tokens_per_s_per_gpu",
            "tokens_per_s_per_user",
            "meets_targets",
            "is_on_front",
        )
        times = {"ttft_ms": self.summary.ttft_ms, "tpot_ms": self.summary.tpot_ms}
        return asdict(self.split) | {key: getattr(self, key) for key in own} | times


@dataclass(frozen=True)
class SystemSearch:
    """The points of one system, and each layout that was ruled out with the reason."""

    name: str
    candidate: Candidate
    points: tuple[Point, ...]
    ruled_out: tuple[tuple[str, str], ...]
    warnings: tuple[str, ...]

    @property
    def front(self) -> list[Point]:
        """The points that meet the targets and that no other such point beats in both rates, fastest first."""
        return sorted(
            (point for point in self.points if point.is_on_front), key=lambda point: point.tokens_per_s_per_gpu
        )

    @property
    def best(self) -> Point | None:
        """The point with the most throughput that meets the targets."""
        return front[-1] if (front := self.front) else None

    def headline(self) -> str:
        if best := self.best:
            rates = f"{format_count(best.tokens_per_s_per_gpu)} tokens/s per GPU"
            rates += f" at {format_count(best.tokens_per_s_per_user)} per user"
            return f"at most {rates}, with {best.layout} and {counted(best.concurrency, 'request')} in flight"
        if self.points:
            return "no layout meets the targets; raise them, or use more GPUs"
        return "no layout can serve the model on these GPUs; use more, or fix fewer values of the layout"

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "best": self.best and self.best.as_json(),
            "points": [point.as_json() for point in self.points],
            "ruled_out": [{"layout": layout, "reason": reason} for layout, reason in self.ruled_out],
            "warnings": list(self.warnings),
        }


def search(
    systems: Sequence[Candidate | PricingSettings], settings: SearchSettings, progress: Progress = advance
) -> list[SystemSearch]:
    """Try each layout on each system, at loads that double until the cache is full or a target is missed.

    The targets apply to the means. Raises InputError for a system or a model that cannot be read.
    """
    model, results = load_model(settings.model), []
    candidates = [each if isinstance(each, Candidate) else Candidate(each) for each in systems]
    pricers = [Pricer.of(each.pricing, each.system) for each in candidates]
    for position, (candidate, pricer) in enumerate(zip(candidates, pricers, strict=True)):
        layouts, points, ruled_out = list(_layouts(model, settings, pricer.system)), list[Point](), []
        fixed = candidate.pricing.model_dump() | settings.model_dump(exclude={"total_gpus"})
        for done, layout in enumerate(layouts):
            report = partial(_report, progress, (position + done / len(layouts)) / len(candidates))
            asked = ServeRequest(**fixed | layout, concurrency=1)
            try:
                points += _points(Deployment(pricer, model, asked), asked, settings, points, report)
            except InputError as error:
                split = Split(**{key: ways for key, ways in layout.items() if ways})
                ruled_out.append((describe_split(split), error.problems[0].cause))
        name = candidate.name or ", ".join((pricer.system.name, *candidate.pricing.overrides))
        warnings = (*pricer.doubts, *filter(None, [model.length_warning(settings.isl + settings.osl)]))
        results.append(SystemSearch(name, candidate, with_front_marked(points), tuple(ruled_out), warnings))
    return results


def _report(progress: Progress, fraction: float, _of_one_run: float) -> None:
    progress(fraction)


def with_front_marked(points: Sequence[Point]) -> tuple[Point, ...]:
    front, most = set(), 0.0
    for point in sorted(points, key=lambda point: (-point.tokens_per_s_per_user, -point.tokens_per_s_per_gpu)):
        if point.meets_targets and point.tokens_per_s_per_gpu > most:
            front.add(id(point))
            most = point.tokens_per_s_per_gpu
    return tuple(replace(point, is_on_front=id(point) in front) for point in points)


def _layouts(model: ModelConfig, settings: SearchSettings, system: System) -> Iterator[dict[str, int | None]]:
    """List the layouts of one replica, shortest pipelines first. A value that the user set is the only one tried."""
    given = settings.model_dump(include=set(LAYOUT_KEYS), exclude_unset=True, exclude_none=True)
    powers = [2**power for power in range(min(settings.total_gpus, _MAX_REPLICA_GPUS).bit_length())]
    tps = [tp for tp in powers if tp <= _MAX_TP and not model.heads % tp]
    choices = {
        "pp": [pp for pp in powers if pp <= _MAX_PP],
        "dp": powers if model.experts else [1],
        "tp": [tp for tp in tps if tp == 1 or system.bandwidth_bytes_per_s(tp) >= system.node.intra_node_bw],
    }
    for pp, dp, tp in itertools.product(*([given[key]] if key in given else own for key, own in choices.items())):
        layout: dict[str, int | None] = {"tp": tp, "pp": pp, "dp": dp}
        # Data-parallel attention is tried without any other split that the user did not ask for.
        is_mixed = dp > 1 and "dp" not in given and any(layout[key] != given.get(key, 1) for key in ("tp", "pp"))
        if is_mixed or tp * pp * dp > settings.total_gpus:
            continue
        yield layout | given
        if model.experts and tp > 1 and pp == dp == 1 and not (settings.moe_tp or settings.moe_ep):
            yield layout | {"moe_tp": tp, "moe_ep": 1}


def _points(
    deployment: Deployment, asked: ServeRequest, settings: SearchSettings, rivals: Sequence[Point], progress: Progress
) -> list[Point]:
    """Run a layout at rising loads, and close in on a target. Skip a load that one of `rivals` is sure to beat."""
    split, times, points = deployment.plan.split, StepTimes(deployment), list[Point]()
    replicas = settings.total_gpus // split.gpus

    def run(concurrency: int) -> Point:
        progress(0.0)
        loaded = asked.model_copy(update={"concurrency": concurrency})
        summary = serve_with([times], loaded, progress).summary
        is_quick = summary.ttft_ms <= (settings.max_ttft_ms or math.inf)
        meets = is_quick and (summary.tpot_ms or 0) <= (settings.max_tpot_ms or math.inf)
        points.append(
            Point(loaded, split, replicas, summary, summary.tokens_per_s * replicas / settings.total_gpus, meets)
        )
        return points[-1]

    met, missed, most_rate = 0, 0, 0.0
    for concurrency in _loads(deployment, settings):
        if points and _is_beaten(points[-1], concurrency * replicas, rivals):
            continue
        if not (point := run(concurrency)).meets_targets:
            missed = concurrency
            break
        if point.tokens_per_s_per_gpu < _LEAST_GAIN * most_rate:
            break
        met, most_rate = concurrency, point.tokens_per_s_per_gpu
    for _ in range(_BISECTIONS):
        if met < (middle := (met + missed) // (2 * split.dp) * split.dp):
            met, missed = (middle, missed) if run(middle).meets_targets else (met, middle)
    return sorted(points, key=lambda point: point.concurrency)


def _loads(deployment: Deployment, settings: SearchSettings) -> list[int]:
    """List the concurrencies to try on one replica: doublings, and then the most that it holds."""
    split = deployment.plan.split
    mean_length = math.ceil((settings.isl + settings.osl) * (1 + settings.range_ratio) / 2)
    held = deployment.memory(max(1, mean_length - settings.prefix)).kv_capacity_requests
    most = settings.max_batch or max(1, min(_MAX_BATCH * split.pp, _MAX_CONCURRENCY // split.dp))
    most = min(most, MAX_CONCURRENCY // split.dp, most if held is None else max(1, held))
    return [batch * split.dp for batch in sorted({2**power for power in range(most.bit_length())} | {most})]


def _is_beaten(lighter: Point, concurrency: int, rivals: Sequence[Point]) -> bool:
    """More load makes no user faster, and raises the throughput at most in proportion."""
    most_rate = lighter.tokens_per_s_per_gpu * concurrency / lighter.concurrency
    faster = (rival for rival in rivals if rival.tokens_per_s_per_user >= lighter.tokens_per_s_per_user)
    return any(rival.meets_targets and rival.tokens_per_s_per_gpu >= most_rate for rival in faster)
