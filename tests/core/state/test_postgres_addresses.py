"""The ways in which people reach PostgreSQL."""

import asyncio

import pytest

from bot.core.state.db.base import StateError
from bot.core.state.db.postgres import open_postgres
from tests.fakes.postgres import PGBOUNCER

pytestmark = pytest.mark.postgres


@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")
async def test_two_nodes_work_through_pgbouncer(postgres):
    with postgres.pooled(await postgres.new_database()) as url:
        async with open_postgres(url) as one, open_postgres(url) as other:
            heard = asyncio.Queue()
            await other.listen("topic", heard.put_nowait)
            await one.notify("topic", "hello")
            assert await heard.get() == "hello"
            for expected in (False, True):
                async with one.lock("a" if not expected else "b"):
                    assert await other.run("SELECT pg_try_advisory_xact_lock(0, hashtext('a'))") == [(expected,)]
            assert await one.run("SHOW tcp_keepalives_idle") == [("10",)]


async def test_options_for_other_clients_are_passed_over_and_the_rest_are_kept(postgres):
    url = (await postgres.new_database()).replace("postgresql:", "postgres:")
    options = "channel_binding=prefer&connect_timeout=5&keepalives_idle=9&options=-c%20work_mem%3D7MB"
    async with open_postgres(f"{url}?{options}") as db:
        assert await db.run("SHOW work_mem") == [("7MB",)]
    for strict in ("channel_binding=require", "sslrootcert=system"):  # This server has no TLS.
        with pytest.raises(StateError, match="SSL"):
            async with open_postgres(f"{url}?{strict}"):
                pass
