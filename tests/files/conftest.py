import pytest

from gpuclust.files.dataset import Selection, read_dataset
from gpuclust.files.layout import Dialect


@pytest.fixture
def read(tmp_path):
    """Read a data set from CSV contents or paths. Keywords go to the selection or the dialect."""

    def as_path(index, source):
        if not isinstance(source, str | bytes):
            return source
        path = tmp_path / f"table{index}.csv"
        path.write_bytes(source.encode() if isinstance(source, str) else source)
        return path

    def read(*sources, n_targets=0, **options):
        dialect = {key: options.pop(key) for key in vars(Dialect()) if key in options}
        paths = [as_path(index, source) for index, source in enumerate(sources)]
        return read_dataset(paths, Dialect(**dialect), Selection(**options), n_targets)

    return read
