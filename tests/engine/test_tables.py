import numpy as np

from aisim_gui.engine.program import ACTION
from aisim_gui.engine.tables import ColumnTable, Table


def test_a_table_of_columns_holds_the_same_values_as_a_table_of_rows():
    full, sparse = Table(ACTION), ColumnTable(ACTION, sparse=ACTION)
    for name, default in ACTION.items():
        for table in (full, sparse):
            table.extend(2, **ACTION)
            table.extend(3, **{name: [default, 7, len(table)]})
        for column in ACTION:
            np.testing.assert_array_equal(sparse.rows[column], full.rows[column])
            np.testing.assert_array_equal(sparse.rows[[3, 1]][column], full.rows[[3, 1]][column])
            np.testing.assert_array_equal(sparse.view(column)[: len(full)], full.rows[column])


def test_columns_that_hold_only_their_default_take_no_room():
    table = ColumnTable({"a": 0.0, "b": 0.0, "c": np.nan, "written": 0.0}, sparse="abc")
    table.extend(2, a=[1.0, 2.0], b=[0.0, 0.0], c=np.nan)
    assert [table.rows[name].strides for name in ("a", "b", "c", "written")] == [(8,), (0,), (0,), (8,)]
