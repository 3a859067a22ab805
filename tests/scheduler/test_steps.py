from typing import NamedTuple

import pytest

from gpuclust import CLEVER, KMeans
from gpuclust.scheduler import drive
from tests.samples import blobs


class Count(NamedTuple):
    taken: int = 0
    done: bool = False


@pytest.mark.parametrize(("max_steps", "taken"), [(None, 5), (9, 5), (3, 3), (0, 0)])
def test_a_driver_stops_when_done_or_out_of_steps(max_steps, taken):
    state = drive(lambda s: Count(s.taken + 1, s.taken == 4), Count(), max_steps, "", False)
    assert state.taken == taken


@pytest.mark.parametrize(
    ("model", "title"), [(KMeans(), "KMeans"), (CLEVER(effort=0.01), "Anneal")]
)
@pytest.mark.parametrize("verbose", [False, True])
def test_progress_goes_to_standard_error_on_request(capsys, model, title, verbose):
    model.set_params(verbose=verbose).fit(*blobs(50))
    out, err = capsys.readouterr()
    assert (out, title in err, bool(err)) == ("", verbose, verbose)
