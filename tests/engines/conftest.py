import pytest


@pytest.fixture(params=["search", "cpsat", "sat", "auto"])
def engine(request):
    return request.param
