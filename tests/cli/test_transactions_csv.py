import csv
from types import SimpleNamespace

import numpy as np
import pytest

from aisim_gui.cli.transactions_csv import print_transactions


class Table(SimpleNamespace):
    def __len__(self):
        return len(self.id)


@pytest.mark.parametrize("exponents", [(-4, 16), (-5, -4), (16, 17)])
def test_numbers_are_written_as_python_writes_them(capsys, exponents):
    times_ns = [0.0, 130.0, *(10 ** np.random.default_rng(1).uniform(*exponents, 5000)).tolist()]
    ids = [f"t{row}" for row in range(len(times_ns))]
    print_transactions(Table(id=ids, nbytes=np.arange(len(ids)), ns=np.array(times_ns)), ("nbytes", "ns"))
    expected = [f"t{row},{row},{time_ns!r}" for row, time_ns in enumerate(times_ns)]
    assert capsys.readouterr().out.splitlines() == ["id,nbytes,ns", *expected]


@pytest.mark.parametrize(
    ("name", "cell"),
    [("a,b", "a,b"), ('"a"', '"a"'), ("=1+1", "'=1+1"), ("é 1", "é 1"), ("a\\b", "a\\b"), ("a[0]", "a[0]")],
)
def test_an_id_stays_one_cell_of_text(capsys, name, cell):
    print_transactions(Table(id=[name, "b"], nbytes=np.array([1, 2])), ("nbytes",))
    assert list(csv.reader(capsys.readouterr().out.splitlines())) == [["id", "nbytes"], [cell, "1"], ["b", "2"]]
