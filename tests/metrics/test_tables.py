import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust.data import read_table
from gpuclust.metrics.tables import tabulate
from tests.samples import mixed_frame


@pytest.mark.parametrize("k", [1, 3, 290])
def test_tables_are_those_of_a_group_by(backend, k):
    frame = mixed_frame(300, 0.3)[0]
    rows, codes = read_table(frame), np.arange(300) % k
    tables, groups = tabulate(rows, codes, k, backend), pd.DataFrame(rows.values).groupby(codes)
    assert_array_equal(tables.sizes, groups.size())
    assert_array_equal(tables.present, groups.count())
    assert_allclose(tables.means[:, ::2], groups.mean()[[0, 2, 4]], rtol=1e-15)
    assert_allclose(tables.variances[:, ::2], groups.var(ddof=0)[[0, 2, 4]], atol=1e-7)
    for j in 1, 3, 4:
        for code, value in enumerate(rows.encoding.categories[j]):
            counted = np.bincount(codes, frame.iloc[:, j] == value)
            assert_array_equal(tables.counts[:, tables.starts[j] + code], counted)


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (-1.7e9, 1), (0, 1e200), (0, 1e-200)])
def test_offsets_and_units_cost_no_precision(backend, offset, unit):
    X = (np.array([[0.0], [1], [2], [11], [11], [11]]) + offset) * unit
    tables = tabulate(read_table(X), np.repeat([0, 1], 3), 2, backend)
    assert tables.means[1, 0] == X[-1, 0]
    assert_allclose(tables.deviations[:, 0] / unit, [np.sqrt(2 / 3), 0], rtol=1e-15, atol=1e-9)


def test_a_table_that_cannot_fit_is_refused():
    rows = read_table(np.arange(200_000)[:, None], nominal="all")
    with pytest.raises(MemoryError, match="200,000 categories in 200,000 clusters"):
        tabulate(rows, np.arange(200_000), 200_000)
