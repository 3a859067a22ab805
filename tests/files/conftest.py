import pytest

from gpuclust.files import delimited, table
from gpuclust.files.dataset import Selection, read_dataset
from gpuclust.files.table import Dialect


@pytest.fixture
def read(tmp_path):
    """Read a data set from CSV contents or paths. Keywords go to the selection or the dialect."""

    def as_path(index, source):
        if not isinstance(source, str | bytes):
            return source
        path = tmp_path / f"table{index}.csv"
        path.write_bytes(source.encode() if isinstance(source, str) else source)
        return path

    def read(*sources, n_targets=0, mixed=False, scratch=None, **options):
        dialect = {key: options.pop(key) for key in vars(Dialect()) if key in options}
        paths = [as_path(index, source) for index, source in enumerate(sources)]
        return read_dataset(
            paths, Dialect(**dialect), Selection(**options), n_targets, mixed, scratch
        )

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Blocks of a few rows, and a head of ten, so that small files show what large ones do."""
    monkeypatch.setattr(table, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(delimited, "_THREAD_BYTES", 32)
    monkeypatch.setattr(delimited, "_HEAD_CELLS", 1)
