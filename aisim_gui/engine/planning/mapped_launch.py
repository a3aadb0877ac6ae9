"""Plans the launch of a kernel that the kernel lab can execute. The PEs that share a part of the result form a team."""

from collections import Counter
from itertools import takewhile

from aisim_gui.engine.planning.capacity import check_fit
from aisim_gui.engine.planning.launch_tree import Chain, fan_out
from aisim_gui.engine.planning.pes import Pes
from aisim_gui.engine.planning.steps import Compute, OnPe, Parallel, PlannedTransaction, Send, Series, Step
from aisim_gui.engine.planning.transfers import TransferOptions, read, write
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.mapping import (
    COMPUTE_TYPE_OF,
    FORMAT_BYTES,
    Mapped,
    Tree,
    kernel_of,
    mapping_of,
    split_evenly,
    written_mapping,
)

MAX_STRIPES = 20_000  # PEs × the memories that one operand is spread over


def mapped_kernel(pes: Pes, launch: Record) -> tuple[Mapped, list[str]]:
    """Divide a launch's kernel among its PEs, and return those too. Raises InputError."""
    kernel, mapping = kernel_of(launch), mapping_of(launch)
    names = pes.of_mapping(mapping, launch)
    try:
        return Mapped.of(kernel, mapping, len(names)), names
    except ValueError as error:
        raise written_mapping(launch).error("split_k", str(error)) from None


def check_stripes(pe_count: int, memory_count: int, written: Record, key: str) -> None:
    if pe_count * memory_count > MAX_STRIPES:
        cause = f"{pe_count:,} PEs × {memory_count:,} memories is past the limit of {MAX_STRIPES:,}"
        raise written.error(key, f"{cause}; give the mapping fewer, or write memory: hbm for each PE's nearest")


class MappedLaunch:
    def __init__(self, router: Router, pes: Pes, launch: Record, flow: str) -> None:
        self._router, self._pes, self._launch, self._options = router, pes, launch, TransferOptions(flow)
        self._mapped, names = mapped_kernel(pes, launch)
        self._names = names[: len(self._mapped.groups) * len(self._mapped.parts)]
        self._homes: dict[tuple[str, bool], dict[str, tuple[int, ...]]] = {}
        self._held: dict[tuple[int, object], int] = {}  # (memory, piece of an operand) -> bytes

    def plan(self) -> PlannedTransaction:
        """Plan the launch. A team's command travels as one message to the last stop that its PEs have in common."""
        mapped, router, chains, first_bytes = self._mapped, self._router, list[Chain](), dict[int, int]()
        for number, group in enumerate(mapped.groups):
            team = self._names[number * len(mapped.parts) :][: len(mapped.parts)]
            ways = list(map(self._pes.stops_to, team))
            common = tuple(
                stops[0] for stops in takewhile(lambda stops: len(set(stops)) == 1, zip(*ways, strict=False))
            )
            onward = [router.through(way[max(len(common) - 1, 0) :]) for way in ways] if len(team) > 1 else []
            commands = [Send(route, 0, "launch", continues=bool(common)) for route in onward]
            report = [Send(router.retraced(route), 0, "report", continues=True) for route in onward[:1]]
            chains.append((common, Series((self._team_step(group, team, commands), *report))))
            first_bytes.setdefault(ways[0][0], next(iter(mapped.reads(group, mapped.parts[0]).values())))
        held_bytes = Counter[int]()
        for (memory, _), nbytes in self._held.items():
            held_bytes[memory] += nbytes
        remedy = "keep the operands in a larger memory"
        check_fit(router.fabric, held_bytes, written_mapping(self._launch), "memory", remedy)
        mapping, split = mapped.mapping, len(mapped.parts)
        details = {
            "mapping": f"{mapping.input} → {mapping.accumulator}, {len(mapped.groups)} × {split} PEs"
            + f", {mapping.order}" * (split > 1)
        }
        return PlannedTransaction(fan_out(router, chains), max(first_bytes.values()), None, details)

    def _team_step(self, group: range, team: list[str], commands: list[Send]) -> Step:
        mapped, mapping = self._mapped, self._mapped.mapping
        dmas, kind = list(map(self._pes.dma_of, team)), COMPUTE_TYPE_OF[mapping.input]
        result_bytes = mapped.results(group) * FORMAT_BYTES[mapping.accumulator]

        def compute(pe: str, flops: int) -> Compute:
            return self._pes.compute(pe, [(kind, flops)], self._launch, mapping.pe_flops)

        def reduce(tree: Tree) -> tuple[int, Step]:
            """Return the index of the PE that gets this subtree's result, and the step that produces the result."""
            if isinstance(tree, int):
                pe, part = team[tree], mapped.parts[tree]
                tensors = mapped.reads(group, part).items()
                reads = (step for name, size in tensors for step in self._transfers(pe, name, group, part, size))
                work = Series((Parallel(tuple(reads)), compute(pe, mapped.flops(group, part))))
                return tree, Series((*commands[tree : tree + 1], OnPe(pe, work)))
            (receiver, first), (sender, second) = map(reduce, tree)
            partial = write(self._router, dmas[sender], dmas[receiver], result_bytes, "partial", self._options)
            combine = OnPe(team[receiver], compute(team[receiver], mapped.results(group)))
            return receiver, Series((Parallel((first, Series((second, OnPe(team[sender], partial.step))))), combine))

        store = Parallel(self._transfers(team[0], "out", group, range(0), result_bytes))
        return OnPe(team[0], Series((reduce(mapped.tree)[1], store)))

    def _transfers(self, pe: str, tensor: str, group: range, part: range, nbytes: int) -> tuple[Step, ...]:
        """Plan one PE's reads of a tensor, or its writes of the result, which is called "out"."""
        is_shared = tensor in self._mapped.shared_tensors
        key = {"b": "weight_memory", "out": "output_memory"}.get(tensor, "memory")
        homes = self._homes_of(key if getattr(self._mapped.mapping, key) else "memory", is_shared)[pe]
        shares = list(zip(homes, map(len, split_evenly(nbytes, len(homes))), strict=True))
        self._held |= {(home, (tensor, part, is_shared or group)): size for home, size in shares}
        move, role = (write, "write out") if tensor == "out" else (read, f"read {tensor}")
        # Each PE starts at a different memory, so that PEs with few channels do not all queue for the first.
        first, dma = self._pes.numbers[pe] % len(shares), self._pes.dma_of(pe)
        return tuple(
            move(self._router, dma, home, size, role, self._options).step
            for home, size in shares[first:] + shares[:first]
            if size
        )

    def _homes_of(self, key: str, is_shared: bool) -> dict[str, tuple[int, ...]]:
        """Return each PE's memories for an operand.

        By default, a PE's own operands lie in its nearest HBM. One that every team reads lies once, over all of those.
        """
        if (key, is_shared) not in self._homes:
            memory, written = getattr(self._mapped.mapping, key), written_mapping(self._launch)
            homes = self._pes.homes(memory or "hbm", self._names, written, key)
            if is_shared and not memory:
                homes = [tuple(sorted({node for own in homes for node in own}))] * len(homes)
            check_stripes(len(homes), len(homes[0]), written, key)
            self._homes[key, is_shared] = dict(zip(self._names, homes, strict=True))
        return self._homes[key, is_shared]
