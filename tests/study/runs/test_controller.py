"""Which chip is on show while an edit has a mistake, or its run is still under way."""

import pytest

from aisim_gui.design.edits.operations import AddNode
from aisim_gui.experiments.run import run_workload
from aisim_gui.study.session import Session
from aisim_gui.workers.runner import InlineRunner, Job


class StallingRunner(InlineRunner):
    stalls = False

    def submit(self, function, *arguments, shared=()):
        if self.stalls and function is run_workload:
            return Job(function, arguments, shared)
        return super().submit(function, *arguments, shared=shared)


@pytest.fixture
def session():
    session = Session(StallingRunner())
    session.files.open(["five_node"])
    return session


def test_a_new_shape_is_shown_and_selected_before_its_run_ends(session):
    session.jobs.runner.stalls = True
    session.editor.apply(AddNode("gpu"))
    assert (session.selection.part_names(session.runs.chip), session.runs.result) == (("gpu0",), None)


def test_a_valid_chip_is_shown_without_a_result_and_a_broken_text_is_not(session):
    text = session.document.design.text
    session.document.set_text(text.replace("kind: router", "kind: ruter"))
    assert session.runs.chip.design.text == text and session.runs.result and session.jobs.problems
    session.document.set_text(text.replace("kind: router", "kind: router, transit: false"))
    assert session.runs.chip.topology.nodes["noc"].spec.transit is False
    assert session.runs.result is None and "unreachable" in session.jobs.problems[0].cause
