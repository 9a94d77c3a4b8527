import pytest

from tests.support.model_server import ModelServer


@pytest.fixture
async def scripted():
    async with ModelServer() as server:
        yield server
