"""`aisim serve` and `aisim search`: a model's latency and throughput under load, and its best deployments."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.cli.commands.operators import add_deployment_arguments, add_pricing_arguments, flags_as_record
from aisim_gui.cli.output import print_json
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.gc_pause import collection_paused

if TYPE_CHECKING:
    from aisim_gui.serving.served import Served

_SERVE, _SEARCH = "aisim serve", "aisim search"
_TABLES = ("requests", "spans", "steps", "chunks", "transfers")
_TRAFFIC_FLAGS = {
    "isl": ("N", "the number of input tokens in a request"),
    "osl": ("N", "the number of output tokens in a request"),
    "range_ratio": ("R", "draw both lengths uniformly from R to 1 times those given (default: 1)"),
    "prefix": ("N", "the number of input tokens that all requests share, and can reuse from the cache (default: 0)"),
    "seed": ("N", "the seed for lengths and arrival times (default: 0)"),
    "max_ttft_ms": ("MS", "a target for the time to the first token"),
    "max_tpot_ms": ("MS", "a target for the time per output token"),
}
_LOAD_FLAGS = {
    "concurrency": ("C", "keep C requests in flight over the whole deployment"),
    "rate": ("R", "send R requests a second, at random times"),
    "trace": ("FILE", "send the requests of a CSV file with the columns at_ms, isl and osl"),
    "requests": ("N", "the number of requests to send (default: 10 × C, 1000 at a rate, or the whole trace)"),
}
_POOL_FLAGS = {
    "replicas": ("N", "the number of independent copies of the layout (default: 1)"),
    "prefill_replicas": ("N", "add a pool of N replicas that runs the prompts, and sends each KV cache on"),
    "prefill_tp": ("N", "the prefill pool's --tp (default: the same as --tp)"),
    **{f"prefill_{key}": ("N", f"the prefill pool's --{key}") for key in ("pp", "dp", "moe-tp", "moe-ep")},
}
_SCHEDULER_FLAGS = {
    "max_batch": ("N", "the most requests that one attention rank runs at a time"),
    "order": ("HOW", "decodes_first puts prompts beside the decodes; prompts_first stalls the decodes"),
    "chunked_prefill": ("BOOL", "whether a prompt may be split over steps: true or false"),
    "when_full": ("HOW", "evict pre-empts the newest request; reserve admits only requests that can finish"),
    "lookahead": ("BOOL", "whether a step is scheduled while the one before it runs: true or false"),
    "request_ms": ("MS", "the time before a request reaches the scheduler"),
    "launch_ms": ("MS", "the least time for each layer of a step that has a prompt"),
    "sequence_ms": ("MS", "the host's time for each request in a step"),
    "kernel_scale": ("X", "the factor on the kernels' table times"),
}


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    serve = commands.add_parser("serve", help="simulate a served model's latency and throughput under load")
    serve.add_argument("system", metavar="SYSTEM", help="a system file or a bundled name")
    _add_shared_arguments(serve, "set a parameter of the system, such as 'gpu:mem_bw=4.8e12'")
    _add_flags(serve, "the load (give one of the first three)", _LOAD_FLAGS)
    _add_flags(serve, "replicas and pools", _POOL_FLAGS)
    detail = serve.add_argument_group("details").add_mutually_exclusive_group()
    detail.add_argument("--show-request", type=int, metavar="N", help="show where a request waited, and its steps")
    detail.add_argument("--show-step", type=int, metavar="N", help="show a step's operators, with their sources")
    detail.add_argument("--csv", nargs="?", const=_TABLES[0], choices=_TABLES, help="print a table (default: requests)")
    about = "save the shown step, or else the KV transfers, as a workload for `aisim run`"
    serve.add_argument("-o", "--output", type=Path, metavar="FILE", help=about)
    serve.set_defaults(handler=_serve)

    search = commands.add_parser("search", help="find the layouts and loads that serve a model best, on each system")
    search.add_argument("systems", metavar="SYSTEM", nargs="+", help="system files or bundled names")
    search.add_argument("--gpus", dest="total_gpus", metavar="N", required=True, help="the number of GPUs to deploy")
    _add_shared_arguments(search, "also search a copy of the first system with this change, such as 'gpu:mem_bw=6e12'")
    search.add_argument("--csv", action="store_true", help="print a CSV row for each point")
    search.epilog = "A layout flag fixes that value. --measurements applies to the first system."
    search.set_defaults(handler=_search)


def _add_shared_arguments(parser: argparse.ArgumentParser, set_help: str) -> None:
    add_deployment_arguments(parser)
    add_pricing_arguments(parser, set_help)
    _add_flags(parser, "requests and targets", _TRAFFIC_FLAGS)
    _add_flags(parser, "the scheduler (the defaults are the backend's)", _SCHEDULER_FLAGS)


def _add_flags(parser: argparse.ArgumentParser, title: str, flags: Mapping[str, tuple[str, str]]) -> None:
    group = parser.add_argument_group(title)
    for key, (metavar, purpose) in flags.items():
        group.add_argument(f"--{key.replace('_', '-')}", metavar=metavar, help=purpose)


@collection_paused(for_good=True)
def _serve(arguments: argparse.Namespace) -> int:
    from aisim_gui.cli import serving_output as output
    from aisim_gui.serving.run import serve
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.files.writing import refuse_to_replace
    from aisim_gui.spec.serving import ServeRequest

    _refuse_two_forms(arguments, _SERVE)
    asked = validate(ServeRequest, flags_as_record(arguments, ServeRequest, _SERVE))
    request, step = arguments.show_request, arguments.show_step
    if arguments.output:
        if step is None and not asked.prefill_pool:
            raise InputError(Problem(_SERVE, 0, "--output", "has nothing to save; add --show-step, or a prefill pool"))
        refuse_to_replace(arguments.output, asked.system, asked.model, asked.trace, *asked.measurements)
    with ProgressLine() as line:
        line.begin("Serving")
        served = serve(asked, progress=line.advance)
    for flag, row, count in (("request", request, len(served.requests)), ("step", step, len(served.steps))):
        if row is not None and not 0 <= row < count:
            raise InputError(Problem(_SERVE, 0, f"--show-{flag}", f"must be from 0 to {count - 1:,}, found {row:,}"))
    if arguments.output:
        _save(served, step, arguments.output)
    if arguments.csv:
        output.print_csv(served, arguments.csv)
    elif arguments.json:
        print_json(served.as_json() | output.details_json(served, request, step))
    elif request is not None:
        output.print_request(served, request)
    elif step is not None:
        output.print_served_step(served, step)
    else:
        output.print_served(served)
    return 0


def _save(served: "Served", step: int | None, path: Path) -> None:
    from dataclasses import replace

    from aisim_gui.fabric.graph import Fabric
    from aisim_gui.fabric.system_topology import system_topology
    from aisim_gui.llm.saved_step import step_header, stored_name
    from aisim_gui.llm.step_workload import step_workload
    from aisim_gui.spec.workload.saving import save_workload

    if step is None:
        system = stored_name(path, served.asked.system, "system")
        save_workload(replace(served.transfer_workload(), topology=system), path)
        return
    source = served.step_source(step)
    gpus = source.request.gpus
    workload, _ = step_workload(Fabric(system_topology(served.system, gpus)), source.request, source.settings)
    header = step_header(source.request, source.settings, workload, path)
    save_workload(replace(workload, gpus=gpus, topology=header["system"], step_header=header), path)


def _search(arguments: argparse.Namespace) -> int:
    from aisim_gui.cli import serving_output as output
    from aisim_gui.serving.search import search
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.serving import SearchSettings
    from aisim_gui.spec.step_settings import PricingSettings

    _refuse_two_forms(arguments, _SEARCH)
    settings = validate(SearchSettings, flags_as_record(arguments, SearchSettings, _SEARCH))
    systems: list[dict[str, object]] = [{"system": system, "overrides": ()} for system in arguments.systems]
    for other in systems[1:]:
        other["measurements"] = ()
    systems += [{"system": arguments.systems[0]}] if arguments.overrides else []
    pricings = []
    for own in systems:
        flags = flags_as_record(arguments, PricingSettings, _SEARCH)
        flags |= own
        pricings.append(validate(PricingSettings, flags))
    with ProgressLine() as line:
        line.begin("Searching")
        results = search(pricings, settings, line.advance)
    if arguments.json:
        print_json({"gpus": settings.total_gpus, "systems": [result.as_json() for result in results]})
    elif arguments.csv:
        output.print_points_csv(results)
    else:
        output.print_search(results)
    return 0


def _refuse_two_forms(arguments: argparse.Namespace, command: str) -> None:
    if arguments.json and arguments.csv:
        raise InputError(Problem(command, 0, "--csv", "cannot go with --json; choose one"))
