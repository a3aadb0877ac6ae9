"""Finding the four times of operators, on a system and a die."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from aisim_gui.design.dies import die_of_system, system_with_die
from aisim_gui.design.loading import load_topology
from aisim_gui.operators import Breakdown, Pricer
from aisim_gui.operators.die import Die, tiled_launch
from aisim_gui.operators.estimates import Estimates
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.four_times import Estimate, FourTimes
from aisim_gui.spec.operators import Operator
from aisim_gui.spec.system import System
from aisim_gui.spec.topology.topology import Topology


class OperatorTimer:
    """Gives the four times of operators on a pricer's system, whatever its mode.

    `die` is a topology, its path or a bundled name. The default is the system's own. Raises InputError for a bad `die`.
    """

    def __init__(self, pricer: Pricer, die: Topology | str | Path | None = None) -> None:
        self.estimates, self._why_no_die = Estimates(pricer), ""
        if die is None:
            die, self._why_no_die = own_die(pricer.system)
        self._die = None if die is None else Die(die if isinstance(die, Topology) else load_topology(die))

    @property
    def die(self) -> str | None:
        """The name of the die, if there is one."""
        return self._die.name if self._die else None

    def times(self, operator: Operator, count: int = 1) -> FourTimes:
        """Time `count` runs of an operator."""
        own = self.estimates
        once = own.sol(operator), own.table(operator), own.empirical(operator), self.simulated(operator)
        return FourTimes(*(estimate * count for estimate in once))

    def simulated(self, operator: Operator) -> Estimate:
        return self._die.time(operator) if self._die else Estimate(None, self._why_no_die)

    def launch(self, operator: Operator) -> dict[str, Any] | None:
        """Return the keys of the transaction that gives an operator's simulated time, if there is a die."""
        return tiled_launch(self._die.fabric, operator) if self._die else None

    def times_of(self, breakdown: Breakdown, progress: Callable[[float], object] | None = None) -> list[FourTimes]:
        """Time all the runs of each operator, such as those of a step's `prefill`."""
        times = []
        for priced in breakdown.operators:
            times.append(self.times(priced.operator, priced.count))
            if progress:
                progress(len(times) / len(breakdown.operators))
        return times


def own_die(system: System) -> tuple[Path | None, str]:
    """Find the die that stands for a system's GPU, or say why none does."""
    original = system_with_die(system.gpu.die) if system.gpu.die else None  # the system may be an edited copy of it
    for earlier in filter(None, (system.unedited, original)):
        changed = [
            f"gpu.{key}"
            for key, rate in system.rates.items()
            if hasattr(system.gpu, key) and rate != earlier.rates[key]
        ]
        if changed and system.gpu.die and system.gpu.die == earlier.gpu.die:
            cause = f"{system.gpu.die} does not follow the change of {' and '.join(changed)}"
            return None, f"{cause}; make the same change to the die, and choose that die"
    try:
        path = die_of_system(system)
    except InputError as error:
        return None, error.problems[0].cause
    return path, "" if path else f"{system.name} names no die; choose one, or give its gpu the key die"
