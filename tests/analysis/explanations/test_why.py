import pytest
from pytest import approx

from aisim_gui import Study
from aisim_gui.analysis.explanations.why import totals_in
from aisim_gui.analysis.timeline.playback import moment_of, next_event_ns


def test_a_sentence_says_how_much_is_formula_where_it_waited_and_with_whom(study):
    assert study.why("a") == (
        "a took 210 ns: 110 ns is its formula (52%), and 100 ns is waiting. It lost 100 ns sharing r → m with b."
    )


def test_only_those_that_were_there_at_the_time_are_named(files):
    study = Study(*files(work="id,src,dst,nbytes,at_ns\na,s0,m,10000,0\nb,s1,m,10000,0\nlate,s1,m,10000,500\n"))
    assert "late" not in study.why("a")
    assert study.why("late") == "late took 110 ns, exactly its formula: it never had to wait."


@pytest.mark.parametrize(
    ("change", "sender", "words"),
    [
        ("s*:channels=1", "s0", "110 ns waiting for a channel of s0 behind a"),
        ("m:slots=1", "s1", "10 ns waiting for a slot at m behind a"),
    ],
)
def test_a_queue_names_who_was_ahead(files, change, sender, words):
    study = Study(*files(work=f"id,src,dst,nbytes\na,s0,m,10000\nb,{sender},m,10000\n"))
    study.set(change)
    assert words in study.why("b")


def test_a_span_counts_only_what_lies_in_it(study):
    totals = totals_in(study._result, (10, 110))
    assert (totals.busy_ns, totals.drained_bytes, totals.waiting_ns.sum()) == approx((200, 10_000, 100))
    assert study.why((10, 110)).endswith("50% waiting. Of the waiting, 100% came from sharing r → m, used by a and b.")
    assert study.why((300, 400)).endswith("nothing was under way.")


def test_the_critical_path_follows_the_dependency_that_ended_last(files):
    rows = "short,s0,m,10,0,\nlong,s1,m,9000,0,\njoin,s0,m,10,0,short long\naside,s0,r,10,0,\n"
    assert Study(*files(work=f"id,src,dst,nbytes,at_ns,after\n{rows}")).critical_path() == ["long", "join"]
    rows += "timed,s0,m,10,5000,join\n"
    assert Study(*files(work=f"id,src,dst,nbytes,at_ns,after\n{rows}")).critical_path() == ["timed"]


def test_a_moment_has_heads_queues_and_payloads(study):
    study.set("m:slots=1")
    result, memory = study._result, study._result.fabric.place_of["m"]
    early, later = moment_of(result, 5), moment_of(result, 15)
    assert (early.head_place.tolist(), early.head_along.tolist(), early.queued[memory]) == ([memory], [0.5], 1)
    # a drains from 10 ns to 200 ns.
    assert (later.drained.tolist(), later.queued.sum()) == ([approx(5 / 190)], 0)
    assert [next_event_ns(result, 10, forward) for forward in (True, False)] == [20, 0]
