"""Pricing a model's prefill and first decode step on a system, with their memory use and warnings."""

from dataclasses import asdict, dataclass

from aisim_gui.operators.breakdown import Breakdown
from aisim_gui.operators.pricing import Pricer
from aisim_gui.operators.step.graph import step_operators
from aisim_gui.operators.step.memory import Memory, step_memory
from aisim_gui.operators.step.plan import StepPlan, plan_step
from aisim_gui.operators.step.throughput import Phase, Throughput, throughput_of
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
        """Warnings of a batch that has no room, in the GPUs' memory or in the model's context."""
        memory, shortage = self.memory, self.memory.describe_shortage()
        shortage = f"the step does not fit in memory: {shortage}" if memory.fits is False else shortage
        return tuple(filter(None, (shortage, self.plan.model.length_warning(memory.length))))

    def throughput(self, phase: Phase) -> Throughput:
        return throughput_of(self.plan, phase, getattr(self, phase))

    def as_json(self) -> dict[str, object]:
        plan = self.plan
        return {
            "model": plan.model.name,
            "parameters": plan.model.parameters(),
            "active_parameters": plan.model.parameters(active=True),
            "context": plan.model.context,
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
    plan = plan_step(model, settings, pricer.system, pricer.backend)
    prefill, decode = step_operators(plan, "context"), step_operators(plan, "generation")
    both = pricer.price_all(prefill + decode).operators
    memory = step_memory(pricer.system, plan)
    return ModelStep(plan, Breakdown(both[: len(prefill)]), Breakdown(both[len(prefill) :]), memory)
