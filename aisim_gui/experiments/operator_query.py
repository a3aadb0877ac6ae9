"""A request to price a model, or a list of operators, on a system."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import Spec, validate
from aisim_gui.spec.quant import GemmQuant, KvQuant, MoeQuant
from aisim_gui.spec.quant_config import config_file, quant_file_beside
from aisim_gui.spec.step_settings import Mode, PricingSettings, StepRequest

Stage = Literal["prefill", "decode"]
View = Literal["operators", "layers", "roofline", "measured", "memory", "scaling", "graph"]

NEEDS_A_MODEL = "This needs a model, and a list of operators is chosen."


@dataclass(frozen=True, slots=True)
class PricingInput:
    """The file to price: a model's config, or a list of operators."""

    kind: Literal["model", "operators"]
    path: Path


@dataclass(frozen=True, slots=True)
class SystemTables:
    """The tables and measurements that the user chose for one system."""

    system: Path
    tables: tuple[str, str] | None = None
    measurements: tuple[Path, ...] = ()


@dataclass(frozen=True, slots=True)
class OperatorQuery:
    """The choices in the Operators and Matrix panels.

    `system` is priced with the edits of the study's design named `design`. Failing that, it has the open design's
    edits if that is the same file, unless `as_filed` is set. The matrix offers `system_files` beside the bundled
    systems and the study's, and shows all but those named in `left_out`.

    `tables` is a backend and its version. It and `measurements` belong to `system`, and `other_tables` holds those of
    other systems. The fields from `batch` on have the same meaning as in StepSettings.
    """

    system: Path
    subject: PricingInput
    view: View = "operators"
    design: str | None = None
    as_filed: bool = False
    system_files: tuple[Path, ...] = ()
    left_out: tuple[str, ...] = ()
    mode: Mode = "hybrid"
    tables: tuple[str, str] | None = None
    overrides: tuple[str, ...] = ()
    measurements: tuple[Path, ...] = ()
    other_tables: tuple[SystemTables, ...] = ()
    batch: int = 8
    isl: int = 2048
    prefix: int | None = None
    tp: int = 8
    pp: int = 1
    dp: int = 1
    moe_tp: int | None = None
    moe_ep: int | None = None
    quant: GemmQuant | None = None
    moe_quant: MoeQuant | None = None
    kv_quant: KvQuant | None = None

    @property
    def files(self) -> list[Path]:
        """The files that the query reads, including any quantisation file beside the model's config."""
        config = config_file(self.subject.path)
        return [self.system, config, quant_file_beside(config), *self.measurements]

    def tables_for(self, system: Path) -> dict[str, Any]:
        """Return the fields that bring in another system's tables and measurements, and set the present ones aside."""
        present = SystemTables(self.system, self.tables, self.measurements)
        known = {each.system: each for each in (*self.other_tables, present)}
        own = known.pop(system, SystemTables(system))
        others = tuple(each for each in known.values() if each.tables or each.measurements)
        return {"tables": own.tables, "measurements": own.measurements, "other_tables": others}

    def request(self, **changes: Any) -> StepRequest:
        """Validate the query, with `changes`, as a model step. Raises InputError."""
        if self.subject.kind != "model":
            raise InputError(Problem(str(self.subject.path), 0, "", NEEDS_A_MODEL))
        return validate(StepRequest, self._record_for(StepRequest, changes | {"model": self.subject.path}))

    def pricing(self, **changes: Any) -> PricingSettings:
        return validate(PricingSettings, self._record_for(PricingSettings, changes))

    def _record_for(self, settings: type[Spec], changes: dict[str, Any]) -> Record:
        backend, version = self.tables or (None, None)
        given = asdict(self) | {"backend": backend, "backend_version": version} | changes
        return Record(
            (key, value) for key, value in given.items() if key in settings.model_fields and value is not None
        )
