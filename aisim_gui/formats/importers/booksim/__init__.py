"""Imports BookSim's files: a configuration of a mesh, a torus or an anynet, or an anynet's list of routers."""

import re
from dataclasses import replace

from aisim_gui.formats.importers.assumptions import Assumptions
from aisim_gui.formats.importers.booksim.configuration import Configuration
from aisim_gui.formats.importers.booksim.cubes import add_cube
from aisim_gui.formats.importers.booksim.parts import Parts
from aisim_gui.formats.source import Source
from aisim_gui.spec.topology.topology import Topology

NAME = "BookSim"

_NETWORK_LINE = re.compile(r"(?mi)^[ \t]*(?:router|node)[ \t]+\d+[ \t]+(?:router|node)[ \t]+\S")
_CONFIG_LINE = re.compile(r"(?mi)(?:^|;)[ \t]*(?:topology|network_file|routing_function|num_vcs)[ \t]*=[^;\n]*;")


def recognises(head: str) -> bool:
    return bool(_NETWORK_LINE.search(head) or _CONFIG_LINE.search(head))


def read(source: Source, assume: Assumptions) -> Topology:
    config = Configuration(source) if _CONFIG_LINE.search(source.head()) else None
    if config is None or config.shape == "anynet":
        from aisim_gui.formats.importers.booksim.anynet import add_anynet, network_file_of  # it loads the layouts

        network = network_file_of(config) if config else source
        # BookSim cannot run without a routing function, so such a configuration only names its network.
        config = config if config and config.has("routing_function") else None
        parts = Parts(network, assume, config.router_cycles() if config else None, asks_router_cycles=True)
        add_anynet(parts)
        topology = parts.draft.topology(f"{NAME} anynet")
    else:
        parts = Parts(source, assume, config.router_cycles())
        add_cube(parts, config)
        topology = parts.draft.topology(f"{NAME} {config.shape}")
    if config is None:
        return topology
    flit_bytes = int(parts.flit_bytes.value)
    return replace(
        topology,
        engine="packets",
        clock_ghz=1 / parts.cycle_ns.value,
        packet_bytes=config.packet_flits() * flit_bytes,
        routers=config.routers(flit_bytes, parts.terminals),
    )
