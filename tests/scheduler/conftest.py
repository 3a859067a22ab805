import pytest

from tests.scheduler import jobs


@pytest.fixture(params=jobs.MODELS)
def name(request, monkeypatch):
    """The name of a model that streams."""
    jobs.search_a_sample(monkeypatch)
    return request.param
