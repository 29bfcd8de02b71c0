import pytest

from tests.engines.agreement import ENGINES


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param
