"""Pricing a model's prefill and first decode step on a system, with their memory use and warnings."""

from dataclasses import asdict, dataclass

from aisim_gui.operators.breakdown import Breakdown
from aisim_gui.operators.pricing import Pricer
from aisim_gui.operators.step.graph import step_operators
from aisim_gui.operators.step.memory import Memory, memory_per_gpu
from aisim_gui.operators.step.plan import StepPlan, plan_step
from aisim_gui.operators.step.throughput import Phase, Throughput, throughput_of
from aisim_gui.spec.core.units import format_bytes
from aisim_gui.spec.model_config import ModelConfig
from aisim_gui.spec.step_settings import StepSettings


@dataclass(frozen=True, slots=True)
class ModelStep:
    plan: StepPlan
    prefill: Breakdown
    decode: Breakdown
    memory: Memory

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.memory_warnings, *self.prefill.warnings, *self.decode.warnings)))

    @property
    def memory_warnings(self) -> tuple[str, ...]:
        return _memory_warnings(self.memory)

    def throughput(self, phase: Phase) -> Throughput:
        return throughput_of(self.plan, phase, getattr(self, phase))

    def as_json(self) -> dict[str, object]:
        plan = self.plan
        return {
            "model": plan.model.name,
            **plan.settings.model_dump(include={"batch", "isl", "prefix", "osl"}),
            **asdict(plan.split),
            "moe_comm": plan.moe_comm if plan.model.experts else None,
            "quant": asdict(plan.precision),
            "quant_modes": {"gemm": plan.weights.gemm_modes, "moe": plan.weights.expert_modes},
            "warnings": list(self.warnings),
            "fallbacks": [asdict(each) for each in self.prefill.total.fallbacks + self.decode.total.fallbacks],
            "memory": self.memory.as_json(),
            "prefill": self.prefill.as_json(plan.split) | {"throughput": asdict(self.throughput("prefill"))},
            "decode": self.decode.as_json(plan.split) | {"throughput": asdict(self.throughput("decode"))},
        }


def price_model(pricer: Pricer, model: ModelConfig, settings: StepSettings) -> ModelStep:
    """Price a model's prefill and first decode step.

    Raises InputError for a parallel split that the model does not allow, or an operator that cannot be priced.
    """
    plan = plan_step(model, settings, pricer.system)
    prefill, decode = step_operators(plan, "context"), step_operators(plan, "generation")
    both = pricer.price_all(prefill + decode).operators
    memory = memory_per_gpu(pricer.system, plan, prefill)
    return ModelStep(plan, Breakdown(both[: len(prefill)]), Breakdown(both[len(prefill) :]), memory)


def _memory_warnings(memory: Memory) -> tuple[str, ...]:
    if memory.fits or memory.capacity_bytes is None:
        return ()
    needed, weights, held = map(format_bytes, (memory.total_bytes, memory.weights_bytes, memory.capacity_bytes))
    weights_fit = memory.total_bytes - memory.kv_cache_bytes - memory.activations_bytes < memory.capacity_bytes
    remedy = "lower the batch or the length, or use more GPUs" if weights_fit else "raise tp or pp"
    cause = f"each GPU needs {needed} ({weights} for weights) but has {held}"
    return (f"the step does not fit in memory: {cause}; {remedy}",)
