import numpy as np

from aisim_gui.engine.program import ACTION, SparseTable, Table


def test_a_sparse_table_holds_the_same_values_as_a_full_one():
    full, sparse = Table(ACTION), SparseTable(ACTION)
    for name, default in ACTION.items():
        for table in (full, sparse):
            table.extend(2, **ACTION)
            table.extend(3, **{name: [default, 7, len(table)]})
        for column in ACTION:
            np.testing.assert_array_equal(sparse.rows[column], full.rows[column])
            np.testing.assert_array_equal(sparse.view(column)[: len(full)], full.rows[column])


def test_columns_that_hold_only_their_default_take_no_room_of_their_own():
    table = SparseTable({"a": 0.0, "b": 0.0, "c": 0.0, "d": np.nan, "e": np.nan})
    table.extend(2, a=[1.0, 2.0], b=[0.0, 0.0], d=np.nan)
    assert table.rows.itemsize == 3 * 8  # a, one zero and one NaN
