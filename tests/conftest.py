import pytest

from tests.fakes.model_server import ModelServer
from tests.fakes.postgres import Postgres


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run the tests of the state on a real PostgreSQL")


def pytest_collection_modifyitems(config, items):
    def needs_postgres(item):
        return item.get_closest_marker("postgres")

    if config.getoption("--postgres"):
        items[:] = [item for item in items if needs_postgres(item) or item.get_closest_marker("state")]
    else:
        items[:] = [item for item in items if not needs_postgres(item)]


@pytest.fixture
async def scripted():
    async with ModelServer() as server:
        yield server


@pytest.fixture(scope="session")
def postgres(request):
    """None without --postgres."""
    if not request.config.getoption("--postgres"):
        yield None
        return
    with Postgres() as server:
        yield server


@pytest.fixture(autouse=True)
async def state_url(request, postgres, monkeypatch):
    if postgres and request.node.get_closest_marker("state"):
        monkeypatch.setenv("DOCENT_STATE_URL", await postgres.new_database())
