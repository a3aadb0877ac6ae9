import csv
from statistics import fmean


def test_total_cycles_meet_their_targets(replay, samples):
    folder, recorded, closed = samples / "tt-noc-trace", [], []
    for row in csv.DictReader((folder / "expected.csv").read_text(encoding="utf-8").splitlines()):
        text = (folder / f"{row['trace']}.json").read_text(encoding="utf-8")
        for errors in (recorded, closed):
            run = replay(text, "wormhole", closed_loop=errors is closed)
            errors.append(abs(run.makespan_ns / int(row["measured_cycles"]) - 1))
    assert len(recorded) == 36
    assert fmean(recorded) <= 0.0188
    assert fmean(closed) <= 0.027
