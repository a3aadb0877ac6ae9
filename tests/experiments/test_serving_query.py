"""The Serve and Search panels ask what the commands and the API ask, given the same inputs."""

from aisim_gui import SearchSettings, ServeRequest
from aisim_gui.experiments.operator_query import OperatorQuery, PricingInput
from aisim_gui.experiments.serving_query import ServingQuery
from aisim_gui.spec.files.bundled import bundled

SYSTEM, MODEL = bundled("system")["h100_sxm"], bundled("model")["Qwen3-8B"]
QUERY = OperatorQuery(SYSTEM, PricingInput("model", MODEL), isl=100, tp=1)


def test_the_serve_panel_has_the_defaults_of_a_request():
    asked = ServingQuery(osl=10, concurrency=2).request(QUERY)
    assert asked.model_dump() == ServeRequest(system=SYSTEM, model=MODEL, isl=100, osl=10, concurrency=2).model_dump()


def test_the_search_panel_has_the_defaults_of_a_search():
    asked = ServingQuery(osl=10, total_gpus=2).search_settings(QUERY)
    assert asked.model_dump() == SearchSettings(model=MODEL, isl=100, osl=10, total_gpus=2).model_dump()
