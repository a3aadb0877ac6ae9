"""The `Study` class: open, explain, change, compare, sweep, save and export from Python."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aisim_gui.analysis.explanations.replay_summary import replay_json
from aisim_gui.analysis.explanations.why import plain, totals_in, why_span, why_transaction
from aisim_gui.analysis.metrics.energy_use import energy_json
from aisim_gui.analysis.metrics.link_traffic import link_traffic
from aisim_gui.analysis.result import Result
from aisim_gui.design.edits.operations import AddInstance, AddLink, AddNode, Duplicate, Edit, Move, Remove, Rename
from aisim_gui.design.loading import identify, is_profiler_trace, locate_input
from aisim_gui.design.options import Options
from aisim_gui.design.parameter_sources import parameter_sources
from aisim_gui.experiments.advice.best_change import best_change_json
from aisim_gui.experiments.advice.trials import Advice, advise
from aisim_gui.experiments.simulation import transaction_results
from aisim_gui.experiments.sweeps.sweep import Axis, Sweep, sweep_input_for
from aisim_gui.formats.readers import CHIP_KINDS, is_study
from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.core.validation import validate
from aisim_gui.spec.files.bundled import locate
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.topology.routers import EngineName, checked_engine
from aisim_gui.spec.workload.replay_keys import replay_changes
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.study.exports import export
from aisim_gui.study.named_inputs import InputKind
from aisim_gui.study.pools.choice import pool_for
from aisim_gui.study.session import Session
from aisim_gui.workers.runner import InlineRunner


class Study:
    """A topology and a workload, or a study file. Each change runs at once.

    Bad input raises InputError, and leaves the study as it was.
    `recorded` and `kernel_scale` are for a profiler trace.
    """

    def __init__(
        self, *files: str | Path, gpus: int | None = None, recorded: bool = False, kernel_scale: float | None = None
    ) -> None:
        self._session = session = Session(InlineRunner())
        with self._checked():
            session.files.open(files, Options(gpus))
            if (changes := replay_changes(recorded, kernel_scale)) and session.runs.chip:
                session.document.set(*changes.values())

    @property
    def makespan_ns(self) -> float:
        """The time at which the last transaction ends."""
        return self._result.makespan_ns

    @property
    def designs(self) -> list[str]:
        """The names of the designs."""
        return list(self._session.inputs.designs)

    @property
    def workloads(self) -> list[str]:
        """The names of the workloads."""
        return list(self._session.inputs.workloads)

    def open(self, design: str | None = None, workload: str | None = None) -> None:
        """Make another design or workload the one that the other methods read and change."""
        self._session.inputs.open(design, workload)

    def add_design(self, name: str, file: str | Path | None = None, *, text: str | None = None) -> None:
        """Add a design and open it. It comes from a file or from YAML text, or else is a copy of the open design."""
        self._add("design", name, file, text)

    def add_workload(self, name: str, file: str | Path | None = None, *, text: str | None = None) -> None:
        """Add a workload and open it. It comes from a file or from YAML text, or else is a copy of the open one."""
        self._add("workload", name, file, text)

    def open_die(self, gpu: str | None = None) -> None:
        """Add the die of a GPU, by default of the first, as a design with a workload of its own, and open it."""
        session = self._session
        session.jobs.clear_problems()
        session.dies.open(gpu)
        if session.jobs.problems:
            raise InputError(*session.jobs.problems)

    def leave_die(self) -> None:
        """Go back to the design and the workload that the die was opened from. Both keep their edits."""
        self._session.dies.go_back()

    def run_step(
        self, model: str | Path, phase: str = "prefill", overlap: bool = False, layers: int | None = None, **flags: Any
    ) -> None:
        """Make a model step the workload of the open die or system. `flags` are those of `aisim model`."""
        session = self._session
        assert session.document.design
        asked = as_record({**flags, "system": str(session.document.design.path), "model": str(model)}, "run_step")
        settings = validate(
            GraphSettings, as_record({"phase": phase, "overlap": overlap, "layers": layers}, "run_step")
        )
        with self._checked():
            session.files.open_step(validate(StepRequest, asked), settings, on_open_chip=True, background=False)

    def step_times(self) -> dict[str, Any]:
        """Give the times of the open model step and its operators, as `aisim step --json` prints them."""
        if (step := self._session.document.draft.step) is None:
            raise InputError(Problem("", 0, "", "the workload is not a model step; call run_step first"))
        result = self._result
        return step.as_json(result.fabric.topology.name, step.times(result.trace.transactions, result.position_of))

    def sources(self) -> dict[str, str]:
        """Say for each marked parameter whether it is sourced, fitted, assumed or edited, and from what."""
        chip = self._session.document.chip
        return {name: str(source) for name, source in parameter_sources(chip).items()} if chip else {}

    def rename(self, kind: InputKind, old: str, new: str) -> None:
        """Rename a "design" or a "workload"."""
        self._session.inputs.rename(kind, old, new)

    def remove(self, kind: InputKind, name: str) -> None:
        """Remove a "design" or a "workload"."""
        self._session.inputs.remove(kind, name)

    def pin_note(self, text: str, at: str | float) -> None:
        """Pin a note to the node, link or group that `at` names, or to a time in ns."""
        self._session.notes.add(text, at)

    def pinned_notes(self) -> list[dict[str, Any]]:
        """List the notes, each with `text`, `design`, and either `part` or `workload` and `time_ns`."""
        return [
            {key: value for key, value in asdict(note).items() if value is not None} for note in self._session.notes.all
        ]

    def notes(self) -> list[str]:
        """List the warnings that the commands print beside a result, such as a key that looks misspelt."""
        return self._session.results.warnings()

    def transactions(self) -> list[dict[str, Any]]:
        """List the transactions, as `aisim run --json` prints them."""
        return list(transaction_results(self._result.fabric, self._result.trace))

    def links(self) -> list[dict[str, Any]]:
        """List each direction of a link that carried traffic, as `aisim run --json` prints them."""
        return link_traffic(self._result.fabric, self._result.trace)

    def energy(self) -> dict[str, Any]:
        """Give the run's energy, as `aisim run --json` prints it. `energy_pj` is None if the chip has no figures."""
        return energy_json(self._result.fabric, self._result.trace.energy, self._result.makespan_ns)

    def hot_spots(self) -> list[dict[str, Any]]:
        """List the links and queues that cost most time first, each with `at`, `waiting_ns` and `drain_ns`."""
        spots, names = self._result.hot_spots, self._result.fabric.names
        rows = zip(spots.place.tolist(), spots.waiting_ns.tolist(), spots.drain_ns.tolist(), strict=True)
        return [{"at": names[place], "waiting_ns": wait_ns, "drain_ns": drain_ns} for place, wait_ns, drain_ns in rows]

    def critical_path(self) -> list[str]:
        """List the ids of the transactions that set the makespan, in order."""
        return [self._result.trace.transactions.id[row] for row in self._result.critical_chain]

    def verdict(self, advice: bool = True) -> dict[str, Any]:
        """Give the run's time, bound, slowdown and best next change, as `aisim run --json --advice` prints them.

        Finding the change reruns the workload up to 15 times. With `advice=False`, `best_change` is left out.
        """
        names, run = self._result.fabric.names, self._session.runs.current
        assert run
        tried = (self._session.results.advice_for(run.revision) or self.advise()) if advice else None
        return run.verdict.as_json(names) | best_change_json(tried)

    def trace_summary(self) -> dict[str, Any]:
        """Give a profiler trace's steps, straggler, operators and coverage, as the `trace` of `aisim run --json`."""
        if (replay := self._result.replay) is None:
            raise InputError(Problem("", 0, "", "the workload is not a profiler trace; open one first"))
        return replay_json(replay)

    def why(self, about: str | tuple[float, float] | None = None) -> str:
        """Explain a transaction (by id), the span between two times in ns, or the whole run."""
        result = self._result
        if not isinstance(about, str):
            span_ns = (min(about), max(about)) if about else (0.0, result.makespan_ns)
            return plain(why_span(result, span_ns, totals_in(result, span_ns)))
        if about not in result.position_of:
            raise InputError(
                Problem("", 0, "", f"no transaction is called {quoted(about)}" + suggestion(about, result.position_of))
            )
        return plain(why_transaction(result, result.position_of[about]))

    def advise(self) -> list[Advice]:
        """Try changes to the chip, and list them with the greatest gain first. Pass an item's `changes` to `set`."""
        if (run := self._session.runs.latest) is None:
            return []
        advice = advise(run.chip, run.revision.workload)
        self._session.results.keep_advice(run.revision, advice)
        return advice

    def set(self, *changes: str) -> None:
        """Change the chip or the workload, as `--set` does."""
        with self._checked():
            self._session.document.set(*changes)

    def set_engine(self, engine: EngineName) -> None:
        """Run every design as "flows" or as "packets"."""
        with self._checked():
            self._session.document.set_engine(checked_engine(engine))

    def add_node(self, kind: str, id: str | None = None, **keys: Any) -> str:
        """Add a node and return its id. `keys`, such as `pos_mm`, override the parameters of its peers."""
        return self._edit(AddNode(kind, id, keys=keys))[0]

    def add_instance(self, template: str, id: str | None = None, **keys: Any) -> str:
        """Add an instance of one of the file's templates, and return its id."""
        return self._edit(AddInstance(template, id, keys=keys))[0]

    def add_link(self, src: str, dst: str, **keys: Any) -> str:
        """Join two nodes and return the link's name. `keys` override the parameters of its peers."""
        return self._edit(AddLink(src, dst, keys))[0]

    def move_parts(self, *names: str, by_mm: tuple[float, float]) -> None:
        """Move nodes and groups. Their links keep their lengths."""
        self._edit(Move(names, by_mm))

    def duplicate_parts(self, *names: str, by_mm: tuple[float, float] | None = None) -> list[str]:
        """Copy nodes and groups, with the links among them. Return the copies' ids, in file order."""
        return list(self._edit(Duplicate(names, by_mm)))

    def remove_parts(self, *names: str) -> None:
        """Remove nodes, groups and links."""
        self._edit(Remove(names))

    def rename_part(self, old: str, new: str) -> None:
        """Rename a node or a template instance that has an entry of its own."""
        self._edit(Rename(old, new))

    def convert(self, name: str | None = None) -> None:
        """Add a copy of a system or an imported chip in aisim's format, whose parts can be edited, and open it."""
        self._session.editor.convert(name)

    def add_entry(self, **keys: Any) -> str:
        """Append a transaction or a generator to the workload, and return its id."""
        with self._checked():
            self._session.document.add(keys)
        entries = self._session.document.draft.workload.entries
        return entries.id_at(len(entries) - 1)

    def remove_entries(self, *ids: str) -> None:
        """Remove entries from the workload, and from the other entries' `after`."""
        entries, positions = self._session.document.draft.workload.entries, []
        for name in ids:
            if (position := entries.position_of(name)) is None:
                cause = f"no entry is called {quoted(name)}" + suggestion(name, entries.ids())
                raise InputError(Problem("", 0, "", cause))
            positions.append(position)
        with self._checked():
            self._session.document.remove(positions)

    def undo(self) -> None:
        self._session.document.undo()

    def redo(self) -> None:
        self._session.document.redo()

    def keep(self, name: str) -> None:
        """Keep the present run, and compare with it from now on."""
        self._session.results.keep_run(name)

    def compare(self, name: str | None = None) -> dict[str, Any]:
        """Compare the present run with the kept run of this name, or with the baseline."""
        kept = self._session.results.kept
        by_name = {run.name: run for run in kept.runs}
        if name is not None and name not in by_name:
            raise InputError(Problem("", 0, "", f"no kept run is called {quoted(name)}" + suggestion(name, by_name)))
        found = self._session.results.difference(None if name is None else by_name[name])
        if found is None:
            raise InputError(*self._session.jobs.problems or [Problem("", 0, "", "no run has been kept")])
        return {
            "changes": list(found.changes),
            **dict(zip(("before_ns", "after_ns"), found.makespans_ns, strict=True)),
            **dict(zip(("before_pj", "after_pj"), found.energies_pj, strict=True)),
            **{key: getattr(found, key).as_rows() for key in ("transactions", "places", "traffic", "operators")},
        }

    def table(self, jobs: int = 1) -> list[dict[str, Any]]:
        """Run every workload on every design, and return the `designs` of `aisim compare`.

        Only the cells whose design or workload has changed run again.
        """
        inputs = self._session.inputs
        return self._session.results.table.finish(inputs.designs, inputs.workloads, jobs).as_json()

    def sweep(self, *vary: str, jobs: int = 1, scheduler: str | None = None) -> list[dict[str, Any]]:
        """Run a sweep, and return the `points` of `aisim sweep`. Repeating an interrupted sweep resumes it."""
        session, axes = self._session, tuple(map(Axis.parse, vary))
        assert session.document.revision
        if not axes:
            raise InputError(Problem("", 0, "", "a sweep needs a parameter to vary, such as 'params:hbm_bw=100,200'"))
        sweep = session.results.sweeps.of(session.document.revision, axes) or Sweep(session.document.revision, axes)
        pool = pool_for(sweep_input_for(sweep.revision, axes), sweep.size - sweep.done, jobs, scheduler)
        session.results.sweeps.keep(sweep)
        return [point.as_json() for point in sweep.finish(pool)]

    def load_curve(
        self,
        traffic: str | Path | None = None,
        rates: Sequence[float] | None = None,
        *,
        cycles: int | None = None,
        engine: EngineName | None = None,
        jobs: int = 1,
    ) -> dict[str, Any]:
        """Measure latency against load, and return the JSON of `aisim load`. "workload" offers the open workload."""
        from aisim_gui.experiments.load.load_test import LoadTest
        from aisim_gui.experiments.load.traffic import Payloads
        from aisim_gui.study.load_tests import offered_by, run_load_test

        topology = self._result.fabric.topology
        offered = Payloads.of(self._result.trace) if traffic == "workload" else offered_by(traffic) if traffic else None
        if traffic and not offered:
            cause = "is not a Noxim table; to offer a workload, open it and pass 'workload'"
            raise InputError(Problem(str(traffic), 0, "", cause))
        test = LoadTest(topology, checked_engine(engine or topology.engine), offered, cycles)
        return run_load_test(test, rates, jobs).as_json()

    def collective_curve(
        self,
        collective: str | None = None,
        sizes: Sequence[int] | None = None,
        *,
        ranks: int | None = None,
        algorithm: str = "auto",
        log: str | Path | None = None,
    ) -> dict[str, Any]:
        """Time a collective against its size, and return the JSON of `aisim collective`."""
        from aisim_gui.experiments.collective_table import CurveRequest, collective_curve

        request = CurveRequest.checked(collective, ranks, algorithm, log)
        if (chip := self._session.runs.chip) is None:
            raise InputError(*self._session.jobs.problems)
        return collective_curve(chip.topology, request, request.sizes() if sizes is None else list(sizes))

    def save(self, path: str | Path) -> None:
        """Save the whole study if the name ends in .aisim, and otherwise only the topology.

        Refuses to replace a file that another program has changed since this study read or saved it.
        """
        from aisim_gui.study.storage.views import Views

        if is_study(path):
            self._session.files.save_study(Path(path), self._session.files.views or Views())
        else:
            self._session.files.save_topology(Path(path))

    def save_workload(self, path: str | Path) -> None:
        """Save the workload as YAML or CSV, by the file's ending."""
        self._session.files.save_workload(Path(path))

    def export(self, path: str | Path, links: bool = False) -> None:
        """Export the run, as `aisim export` does. A report includes any advice, comparison, sweep and table."""
        session = self._session
        session.files.refuse_to_replace_open_files(Path(path))
        if (
            Path(path).suffix.lower() == ".html"
            and not session.results.sweep
            and session.results.sweeps.as_saved_for(session.document.revision)[0]
        ):
            self.sweep(*map(str, session.results.sweeps.axes))
        export(Path(path), self._result, session.results.findings(), links)

    def _add(self, kind: InputKind, name: str, file: str | Path | None, text: str | None) -> None:
        session = self._session
        name, before = session.inputs.free_name(kind, name), session.document.listed
        if text is not None:
            file = session.files.tracker.temporary_file(f"{kind}.yaml", text.encode())
        if file is None:
            session.inputs.duplicate(kind, name=name)
            return
        path = locate(file, "topology", "system") if kind == "design" else locate_input(file, ("workload",))
        found = "workload" if is_profiler_trace(path) else identify(path).kind
        if found not in (CHIP_KINDS if kind == "design" else ("workload",)):
            raise InputError(Problem(str(path), 0, "", f"is not a {kind}"))
        opened = session.files.opened
        session.files.open([path], joins=True)
        if session.files.opened is opened:
            raise InputError(*session.jobs.problems)
        if (given := session.document.listed.open_name(kind)) in before.of_kind(kind):  # the study had this file
            session.inputs.duplicate(kind, name=name)
        else:
            session.inputs.rename(kind, given, name)

    @property
    def _result(self) -> Result:
        if (run := self._session.runs.current) is None:
            raise InputError(*self._session.jobs.problems)
        return run.result

    def _edit(self, edit: Edit) -> tuple[str, ...]:
        """Edit the chip's structure. The edit stands even if the workload no longer runs on the chip."""
        problems: list[Problem] = []
        self._session.editor.apply(edit, refused=problems.extend)
        if problems:
            raise InputError(*problems)
        return self._session.editor.made

    @contextmanager
    def _checked(self) -> Iterator[None]:
        jobs, document = self._session.jobs, self._session.document
        before, history = document.revision, copy(document.history)
        jobs.clear_problems()
        yield
        if problems := jobs.problems:
            document.roll_back(before, history)
            raise InputError(*problems)


@contextmanager
def session_copy(study: Study, writing: Path) -> Iterator[Session]:
    """Open a study's present state in a new session, for `save_figure`. `writing` must not be an open file."""
    from aisim_gui.study.storage.views import Views
    from aisim_gui.study.storage.writer import study_bytes

    files, session = study._session.files, Session(InlineRunner())
    files.refuse_to_replace_open_files(writing)
    with TemporaryDirectory() as folder:
        path = Path(folder, "copy.aisim")
        path.write_bytes(study_bytes(files.study_contents(files.views or Views()), path))
        session.files.open([path])
        if logs := [log for kind, log in files.opened if kind == "log"]:  # a study's file holds no log
            session.files.open(logs)
        if session.jobs.problems:
            raise InputError(*session.jobs.problems)
        yield session
