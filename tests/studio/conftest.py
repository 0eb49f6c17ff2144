import pytest

from tests.studio.bench import Bench


@pytest.fixture
def bench(api):
    return Bench(api)
