"""`Deployment`: a model laid out on a system's GPUs, with the price of any step and the room in its KV cache."""

from aisim_gui.operators.breakdown import Breakdown
from aisim_gui.operators.pricing import Pricer
from aisim_gui.operators.step.graph import load_operators
from aisim_gui.operators.step.load import StepLoad
from aisim_gui.operators.step.memory import Memory, memory_per_gpu
from aisim_gui.operators.step.plan import plan_deployment
from aisim_gui.spec.model_config import ModelConfig
from aisim_gui.spec.operators import Operator
from aisim_gui.spec.step_settings import DeploymentSettings


class Deployment:
    """A model on the GPUs of a pricer's system, run by the pricer's backend.

    A load is the work of one replica. With `dp` above 1, the other replicas are taken to have the same load. Raises
    InputError for a parallel split that the model does not allow.
    """

    def __init__(self, pricer: Pricer, model: ModelConfig, settings: DeploymentSettings) -> None:
        self.pricer = pricer
        self.plan = plan_deployment(model, settings, pricer.system, pricer.backend)
        self._quick = pricer.without_evidence()
        self._times_ms: dict[Operator, float] = {}

    def price(self, load: StepLoad) -> Breakdown:
        """Price each operator of a step, with its source."""
        return self.pricer.price_all(load_operators(self.plan, load))

    def latency_ms(self, load: StepLoad) -> float:
        """Return the total of `price`. This is quicker, because it keeps no evidence and prices an operator once."""
        total_ms = 0.0
        for entry in load_operators(self.plan, load):
            if (time_ms := self._times_ms.get(entry.operator)) is None:
                time_ms = self._times_ms[entry.operator] = self._quick.price(entry.operator).latency_ms
            total_ms += time_ms * entry.count
        return total_ms

    def memory(self, length: int, requests: int = 1) -> Memory:
        """Return a GPU's memory when its replica holds `requests` requests, each of `length` tokens."""
        return memory_per_gpu(self.pricer.system, self.plan, length, requests, self.plan.step_tokens)
