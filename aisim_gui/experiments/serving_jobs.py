"""The jobs of the Serve and Search panels. Each reads its files again, and raises InputError."""

from dataclasses import dataclass
from pathlib import Path

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.experiments.operator_pricing import Sheet, sheet_of
from aisim_gui.operators.tables.input_files import files_behind
from aisim_gui.serving.run import serve
from aisim_gui.serving.search import Candidate, SystemSearch, search
from aisim_gui.serving.served import Served
from aisim_gui.spec.files.stamps import Stamp, stamps_of
from aisim_gui.spec.serving import SearchSettings, ServeRequest
from aisim_gui.spec.step_settings import PricingSettings
from aisim_gui.spec.system import System, load_system, with_system_overrides
from aisim_gui.workers.worker_process import begin


@dataclass(frozen=True)
class ServedAnswer:
    """`stamps` identifies the tables that were read."""

    served: Served
    stamps: dict[Path, Stamp]


@dataclass(frozen=True)
class SearchAnswer:
    search: SystemSearch
    stamps: dict[Path, Stamp]


def serve_request(asked: ServeRequest, edited: OpenSystem | None) -> ServedAnswer:
    begin("Serving")
    system, stamps = _read_system(asked, edited)
    served = serve(asked, system)
    _ = served.summary  # cached here, so that the window does not compute it
    return ServedAnswer(served, stamps)


def search_system(
    name: str, pricing: PricingSettings, settings: SearchSettings, edited: OpenSystem | None
) -> SearchAnswer:
    begin(f"Searching {name}")
    system, stamps = _read_system(pricing, edited)
    return SearchAnswer(search([Candidate(pricing, system, name)], settings)[0], stamps)


def price_step(served: Served, step: int) -> Sheet:
    return sheet_of(f"Step {step:,}", served.operators_of(step), f"{served.load_of(step).phase}_")


def _read_system(pricing: PricingSettings, edited: OpenSystem | None) -> tuple[System, dict[Path, Stamp]]:
    system = with_system_overrides(edited.read() if edited else load_system(pricing.system), pricing.overrides)
    return system, stamps_of(files_behind(system, pricing.backend, pricing.backend_version))
