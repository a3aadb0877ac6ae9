"""Playing guided tours."""

from pathlib import Path

import pytest

from aisim_gui.spec.files.bundled import bundled

TRACE = Path(__file__).parents[2] / "formats/traces/files/two_barriers.json"


@pytest.mark.parametrize(
    ("name", "files"), [*((name, []) for name in bundled("tour")), ("wormhole_against_silicon", [TRACE])]
)
def test_a_tour_plays_to_its_end_and_back(open_window, name, files):
    user, captions = open_window(*files), []
    tour = user.window.tour
    user.command(f"tour-{name}")
    while tour.next.text() != "Done":
        captions.append(tour.caption.text())
        user.click_in(tour.next)
        assert not user.session.jobs.problems
    assert len(set(captions)) == len(captions) > 1 and "{" not in "".join(captions) + tour.caption.text()
    assert ("generated pattern" in captions[0]) == (name.startswith("wormhole") and not files)
    user.click_in(tour.back)
    assert tour.caption.text() == captions[-1]


def test_a_users_tour_opens_files_beside_it_and_reports_its_mistakes(open_window, tmp_path):
    (tmp_path / "w.csv").write_text("src,dst,nbytes\ndma0,hbm,10000\n")
    (tmp_path / "t.yaml").write_text(
        "name: Mine\nsteps:\n- {open: [five_node, w.csv], say: 'In {makespan}.'}\n- {select: no, say: x}"
    )
    user = open_window(tmp_path / "t.yaml")
    assert user.window.tour.caption.text() == "In 130 ns."
    user.command("tour-on")
    assert "nothing is called 'no'" in user.window.banner.message.text()


def test_a_tour_starts_from_the_prefill_that_it_speaks_of(open_window):
    user = open_window("five_node")
    user.open_panel("operators").page.controls.decode.click()
    user.command("tour-llama_on_two_systems")
    user.qtbot.waitUntil(lambda: not user.window.tour.busy, timeout=30_000)
    assert user.panel("operators").page.summary.title.text().startswith("Llama-3.1-70B: prefill")
