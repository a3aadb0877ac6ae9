def selected_name(session):
    return session.selection.by_name(session.runs.chip)


def test_a_selected_place_outlasts_edits_that_renumber_the_chip_but_not_another_chip(study):
    session = study._session
    session.selection.select_by_name(session.runs.chip, {"place": "r->m"})
    for edit in ("bw_gbs: 100", "bw_gbs: 50"), ("count: 2", "count: 4"):
        session.document.set_text(session.document.design.text.replace(*edit))
        assert session.runs.current and selected_name(session) == {"place": "r->m"}
    session.files.open(["five_node"])
    assert selected_name(session) == {}


def test_an_added_transaction_is_selected_once_and_dropped_with_its_entry(study):
    session = study._session
    session.document.add({"id": "c", "src": "s0", "dst": "m", "nbytes": 64})
    assert selected_name(session) == {"transaction": "c"}
    session.selection.select(transaction="a")
    session.runs.start()
    assert selected_name(session) == {"transaction": "a"}
    session.document.remove([0])
    assert selected_name(session) == {}
