"""Imports NCCL's and RCCL's topology XML, whose nesting is the PCIe tree. Links get the rates that NCCL plans with."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from aisim_gui.formats.importers.assumptions import Assumptions, SourcedValue
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.formats.importers.gpu_servers.server import Bond, PcieDevice, SwitchLink, add_server, assumed_xgmi_gbs
from aisim_gui.formats.source import Source
from aisim_gui.formats.xml_tree import Element, attribute, has_root, parse_xml
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.topology.kinds import Kind
from aisim_gui.spec.topology.topology import Topology

NAME = "NCCL topology"

# GT/s of a lane -> the generation, and the usable GB/s of 16 lanes
_PCIE = {2.5: (1, 3), 5.0: (2, 6), 8.0: (3, 12), 16.0: (4, 24), 32.0: (5, 48), 64.0: (6, 96)}
_NVLINK_GBS_BY_SM = {60: 18, 70: 20, 80: 20, 86: 12, 90: 20.6, 100: 40.1}
_KINDS_BY_CLASS: dict[str, Kind] = {"0x0604": "bridge", "0x03": "gpu", "0x12": "gpu", "0x02": "nic"}
_STEMS = {"bridge": "pcie", "block": "device"}
_SWITCH_CLASS = "0x068000"
_CPU_CLASS = "0x068001"
_CHILD_TAGS = {
    "system": ("cpu",),
    "cpu": ("pci", "nic"),
    "pci": ("pci", "gpu", "nic", "pcilink"),
    "gpu": ("nvlink", "xgmi"),
}
_ARCHITECTURES_BY_OLD_GCN = {"910": "gfx90a"}
_WHOLE = Quantity(whole=True, largest=10**6)
_POSITIVE = Quantity(whole=True, positive=True, largest=10**9)
_SIGNED = Quantity(whole=True, signed=True, largest=10**9)


class _Gpu(NamedTuple):
    """A GPU and its first <gpu> element, if any. The file repeats that element, with equal links, for each rank."""

    part: PcieDevice
    element: Element | None
    cpu: PcieDevice

    def get(self, key: str) -> str:
        return "" if self.element is None else self.element.get(key, "").strip()

    def each(self, tag: str) -> list[Element]:
        return [] if self.element is None else self.element.each(tag)


def recognises(head: str) -> bool:
    return has_root(head, "system")


def read(source: Source, assume: Assumptions) -> Topology:
    draft = Draft(source)
    system = parse_xml(source, "system")
    for element in system.iter():
        element.tag = element.tag.rpartition("}")[2]
    reader = _Reader(source, assume, system)
    cpus = reader.cpus()
    gpu_link = "NVLink" if reader.gpus or reader.guesses_kinds else None
    add_server(draft, assume, cpus, reader.bonds(), gpu_link, reader.switch_links())
    return draft.topology(NAME)


class _Reader:
    def __init__(self, source: Source, assume: Assumptions, system: Element) -> None:
        self.gpus: list[_Gpu] = []
        self._source = source
        self._assume = assume
        self._system = system
        self._counts: Counter[str] = Counter()
        self._devices: dict[str, PcieDevice] = {}  # by bus id, as are the bridges
        self._bridges: dict[str, PcieDevice] = {}
        self._pcilinks: list[tuple[PcieDevice, Element]] = []
        # by the parent element, and the bus id without its function number
        self._nics: dict[tuple[Element, str], PcieDevice] = {}
        unclassed = [
            _bus_id(pci.get("busid", "")) for pci in system.iter("pci") if not pci.get("class") and not len(pci)
        ]
        self.guesses_kinds = bool(unclassed)
        self._nic_bus_ids = self._assumed_nics(unclassed) if unclassed else set()

    def cpus(self) -> list[PcieDevice]:
        cpus: dict[str, PcieDevice] = {}
        elements = self._children(self._system)
        if not elements:
            raise self._source.error(self._system.line, "<system> holds no <cpu>")
        for position, element in enumerate(elements):
            if element.get("host_hash") != elements[0].get("host_hash"):
                raise self._source.error(element.line, "a second host starts here; import one at a time", "host_hash")
            # A machine without NUMA reports -1.
            name = f"numa{max(attribute(self._source, element, 'numaid', _SIGNED, str(position)), 0)}"
            cpu = cpus.setdefault(name, PcieDevice(name, "cpu", element.line, note=element.get("vendor")))
            cpu.children += self._parts_in(element, cpu)
        numbers = [gpu.get("dev") for gpu in self.gpus]
        if len({number for number in numbers if re.fullmatch("[0-9]{1,6}", number)}) == len(self.gpus):
            for (part, _, _), number in zip(self.gpus, numbers, strict=True):
                part.name = f"gpu{number}"
        return list(cpus.values())

    def bonds(self) -> list[Bond]:
        if not self.gpus and not self.guesses_kinds:
            return []
        lane_gbs = self._lane_gbs()
        # The same pair may be listed from both of its ends, and a pair's lanes in several elements.
        listed: dict[tuple[PcieDevice, PcieDevice | None], Bond] = {}
        lists_itself = False
        dropped: list[int] = []
        for part, element, cpu in self.gpus:
            for link in () if element is None else self._children(element):
                lanes, target_class = int(attribute(self._source, link, "count", _WHOLE)), link.get("tclass")
                peer = cpu if target_class == _CPU_CLASS else None
                if target_class not in (_SWITCH_CLASS, _CPU_CLASS):
                    peer = self._devices.get(target := attribute(self._source, link, "target", _bus_id))
                    peer = peer or self._bridges.get(target)
                    lists_itself |= peer is part
                    if peer is None or peer is part:  # a dump leaves out the GPUs that the job did not use
                        dropped.append(link.line)
                        continue
                    if peer.kind != "gpu":
                        raise self._source.error(link.line, f"the device on line {peer.line} is not a GPU", "target")
                bond = listed.get((part, peer), Bond(part, peer, 0, lane_gbs, link.line))
                listed[part, peer] = replace(bond, lanes=bond.lanes + lanes)
        self._assume.note_left_out(dropped, "GPU link", "whose target is the GPU itself or is not in the file")
        pairs: dict[frozenset[PcieDevice | None], Bond] = {}
        for ends, bond in listed.items():
            if (first := pairs.setdefault(frozenset(ends), bond)).lanes != bond.lanes:
                cause = f"is {bond.lanes} here, but {first.lanes} at the link's other end on line {first.line}"
                raise self._source.error(bond.line, cause, "count")
        bonds = [bond for bond in pairs.values() if bond.lanes] or self._assumed_bonds(lane_gbs, lists_itself)
        return bonds + self._chip_to_chip_bonds()

    def switch_links(self) -> list[SwitchLink]:
        """List each <pcilink> once, at the rate of the slower switch's uplink."""
        links: dict[frozenset[PcieDevice], SwitchLink] = {}
        dropped = []
        for part, element in self._pcilinks:
            peer = self._bridges.get(attribute(self._source, element, "target", _bus_id))
            if peer is None or peer is part:
                dropped.append(element.line)
            else:
                bw_gbs = min(filter(None, (part.bw_gbs, peer.bw_gbs)), key=lambda rate: rate.value)
                links.setdefault(frozenset((part, peer)), SwitchLink(part, peer, bw_gbs, element.line))
        self._assume.note_left_out(dropped, "pcilink", "whose target is not another switch in the file")
        return list(links.values())

    def _chip_to_chip_bonds(self) -> list[Bond]:
        """List the <c2c> links that join a superchip's GPU to its CPU. The file gives their rate in MB/s."""
        bonds = []
        for gpu in self.gpus:
            for link in gpu.each("c2c")[:1]:
                lanes, mb_per_s = (attribute(self._source, link, key, _POSITIVE) for key in ("count", "bw"))
                bonds.append(
                    Bond(gpu.part, gpu.cpu, int(lanes), SourcedValue(mb_per_s / 1000, f"{mb_per_s} MB/s"), link.line)
                )
        return bonds

    def _children(self, parent: Element) -> list[Element]:
        """Return the children with known tags. New NCCL releases add tags, so only a near miss is a misspelling."""
        tags = _CHILD_TAGS[parent.tag]
        for child in parent.each(*{child.tag for child in parent} - set(tags)):
            if "did you mean" in (hint := suggestion(child.tag, tags)) and child.tag != "pcilink":
                raise self._source.error(child.line, f"unknown element {quoted(child.tag)} in <{parent.tag}>{hint}")
            if child.tag in _CHILD_TAGS:
                raise self._source.error(child.line, f"<{child.tag}> is not allowed in <{parent.tag}>")
        return parent.each(*tags)

    def _parts_in(self, parent: Element, cpu: PcieDevice) -> list[PcieDevice]:
        parts = []
        for element in self._children(parent):
            if element.tag == "pci":
                parts += self._device(element, parent, cpu)
            elif element.tag == "nic" and parent.tag == "cpu":  # a virtual NIC, limited only by its ports
                parts.append(PcieDevice(self._next("nic"), "nic", element.line, children=self._ports(element)))
            elif element.tag == "nic":
                parts += self._ports(element)
        return parts

    def _device(self, pci: Element, parent: Element, cpu: PcieDevice) -> list[PcieDevice]:
        """Return the device in a list. A NIC's later PCI functions share its link, and give an empty list."""
        bus_id = attribute(self._source, pci, "busid", _bus_id)
        kind, card = self._kind(pci, bus_id), (parent, bus_id.partition(".")[0])
        if kind == "nic" and (nic := self._nics.get(card)):
            nic.children += self._parts_in(pci, cpu)
            return []
        part = PcieDevice(self._next(_STEMS.get(kind, kind)), kind, pci.line, self._pcie_gbs(pci), bus_id)
        if kind == "bridge":  # RCCL's own files repeat a bridge's id, and each element is a switch with its own uplink
            self._bridges.setdefault(bus_id, part)
            self._pcilinks += [(part, link) for link in pci.each("pcilink")]
        elif (first := self._devices.setdefault(bus_id, part)) is not part:
            raise self._source.error(pci.line, f"{quoted(bus_id)} is already on line {first.line}", "busid")
        if kind == "gpu":
            self.gpus.append(_Gpu(part, next(iter(pci.each("gpu")), None), cpu))
        elif kind == "nic":
            self._nics[card] = part
        part.children = self._parts_in(pci, cpu)
        return [part]

    def _kind(self, pci: Element, bus_id: str) -> Kind:
        kinds_by_child: dict[str, Kind] = {"pci": "bridge", "gpu": "gpu", "nic": "nic"}
        if kinds := [kind for tag, kind in kinds_by_child.items() if pci.each(tag)]:
            return kinds[0]
        if not (device_class := pci.get("class", "").strip().lower()):
            return "nic" if bus_id in self._nic_bus_ids else "gpu"
        return next((kind for start, kind in _KINDS_BY_CLASS.items() if device_class.startswith(start)), "block")

    def _ports(self, nic: Element) -> list[PcieDevice]:
        """Make a block for each port. One shared network node would be a short cut between the server's GPUs."""
        ports = []
        for net in nic.each("net"):
            if not attribute(self._source, net, "net", _WHOLE, "1"):
                continue  # it carries no data of its own, as when it is fused into another port
            if (mbit_per_s := attribute(self._source, net, "speed", _SIGNED, "0")) > 0:
                bw_gbs = SourcedValue(mbit_per_s / 8000, f"{mbit_per_s} Mbit/s")
            else:
                bw_gbs = self._assume.bandwidth_gbs("net_bw", "10 Gb/s", "A port has no speed; this is NCCL's guess.")
            ports.append(PcieDevice(self._next("net"), "block", net.line, bw_gbs, net.get("name")))
        return ports

    def _pcie_gbs(self, pci: Element) -> SourcedValue:
        lanes = attribute(self._source, pci, "link_width", _WHOLE, "0") or 16
        if known := attribute(self._source, pci, "link_speed", _generation, "Unknown"):
            reason = f"The file gives signalling rates; NCCL expects this rate from 16 lanes of PCIe {known[0]}."
            x16_gbs = self._assume.bandwidth_gbs(f"pcie{known[0]}_x16_bw", f"{known[1]} GB/s", reason)
        else:
            reason = "A device has no link_speed, so NCCL takes it to be PCIe 3. This is the rate of 16 lanes."
            x16_gbs = self._assume.bandwidth_gbs("pcie_bw", "12 GB/s", reason)
        return x16_gbs.times(lanes / 16)

    def _lane_gbs(self) -> SourcedValue:
        if amd := [gpu for gpu in self.gpus if gpu.get("gcn") or gpu.each("xgmi")]:
            gcn = amd[0].get("gcn").lower().partition(":")[0]
            # Older files give only a number.
            architecture = _ARCHITECTURES_BY_OLD_GCN.get(gcn, f"gfx{gcn}") if gcn.isdigit() else gcn
            return assumed_xgmi_gbs(self._assume, "nvlink_bw", architecture, "gfx908")
        elements = (gpu.element for gpu in self.gpus if gpu.element is not None and gpu.get("sm"))
        sm = next((attribute(self._source, element, "sm", _WHOLE) for element in elements), 0)
        if known := [one for one in _NVLINK_GBS_BY_SM if one <= sm]:
            reason = f"The file gives no rate; NCCL expects this rate each way from one NVLink of sm {known[-1]}."
            return self._assume.bandwidth_gbs("nvlink_bw", f"{_NVLINK_GBS_BY_SM[known[-1]]} GB/s", reason)
        reason = "The file names no NVIDIA model; NCCL expects this rate each way from one link of an A100."
        return self._assume.bandwidth_gbs("nvlink_bw", "20 GB/s", reason)

    def _assumed_bonds(self, lane_gbs: SourcedValue, lists_itself: bool) -> list[Bond]:
        found = "The file's NVLinks lead from a GPU to itself" if lists_itself else "The file lists no NVLinks"
        reason = f"{found}; any number given here joins each GPU to one switch (12 on an HGX A100, 18 on an H100)."
        lanes = int(self._assume.quantity("nvlinks_per_gpu", "0", reason, _WHOLE).value)
        return [Bond(part, None, lanes, lane_gbs, part.line) for part, _, _ in self.gpus if lanes]

    def _assumed_nics(self, unclassed: list[str]) -> set[str]:
        def listed(text: str) -> tuple[set[str], str]:
            bus_ids = [] if text == "none" else list(map(_bus_id, text.replace(",", " ").split()))
            for bus_id in bus_ids:
                if bus_id not in unclassed:
                    raise ValueError(
                        f"no device without a class is at {quoted(bus_id)}" + suggestion(bus_id, unclassed)
                    )
            return set(bus_ids), " ".join(bus_ids) or "none"

        reason = "Some devices have only a bus id, and each is taken for a GPU unless its id is listed here."
        return self._assume.value("nic_bus_ids", "none", reason, listed)

    def _next(self, stem: str) -> str:
        self._counts[stem] += 1
        return f"{stem}{self._counts[stem] - 1}"


def _bus_id(text: str) -> str:
    return text.strip().lower()


def _generation(link_speed: str) -> tuple[int, int] | None:
    if link_speed.lower().startswith("unknown"):
        return None
    speed = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)\s*GT/s(?:\s+PCIe)?", link_speed, re.IGNORECASE)
    if not speed or float(speed[1]) not in _PCIE:
        speeds = ", ".join(f"{known:g}" for known in _PCIE)
        raise ValueError(f"expected one of {speeds} and then GT/s, found {quoted(link_speed)}")
    return _PCIE[float(speed[1])]
