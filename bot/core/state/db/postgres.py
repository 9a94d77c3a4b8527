"""The state in PostgreSQL, shared by several processes."""

import asyncio
import itertools
import logging
import re
import secrets
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlencode

import asyncpg

from bot.core.state.db.base import Row, StateError
from rag.sqlite import migrations, refuse_newer

log = logging.getLogger(__name__)

_FAILED = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)
_CHANNEL = "docent"
_PATIENCE_SECONDS = 15  # for a connection, so that a restart of the server goes unnoticed
_GRACE_SECONDS = 10  # after a restart, for living processes to take their locks again
_PING_SECONDS = 2
# So that the server soon notices a machine that has vanished, and frees its locks.
# They are set after connecting, as PgBouncer refuses them as startup parameters.
_KEEPALIVES = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;"
# Options of other clients, found in the URLs that hosts give out. asyncpg would send them on as server settings.
_FOREIGN_OPTION = re.compile(
    r"channel_binding|connect_timeout|keepalives\w*|tcp_user_timeout|gssencmode|sslsni|sslcompression"
    r"|fallback_application_name|load_balance_hosts|pgbouncer|connection_limit|pool_timeout|supa"
)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except _FAILED as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise StateError(f"PostgreSQL: {cause}. Check state_url, and that the server is up.") from error


@lru_cache(512)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)


class PostgresDatabase:
    def __init__(self, pool: Any) -> None:
        self.node = secrets.randbits(62) + 1
        self._pool = pool
        self._transactions: dict[asyncio.Task[Any] | None, Any] = {}
        self._listeners: dict[str, Callable[[str], None]] = {}

    async def run(self, sql: str, *parameters: object) -> list[Row]:
        values = [each.replace("\0", "") if isinstance(each, str) else each for each in parameters]  # It takes no NUL.
        async with self._connection() as connection:
            return [tuple(row) for row in await connection.fetch(_numbered(sql), *values)]

    async def columns(self, table: str) -> list[str]:
        sql = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped"
        return [name for (name,) in await self.run(sql, table)]

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        async with self._connection() as connection, connection.transaction():
            self._transactions[asyncio.current_task()] = connection
            try:
                yield
            finally:
                del self._transactions[asyncio.current_task()]

    async def claim_jobs(self, condition: str, parameters: Sequence[object], limit: int) -> list[Row]:
        """A process holds the advisory lock of its number while it lives."""
        return await self.run(
            f"""UPDATE jobs SET node = ? WHERE id IN (
                    SELECT id FROM jobs
                    WHERE node != ? AND {condition} AND pg_try_advisory_xact_lock_shared(node)
                      AND now() > pg_postmaster_start_time() + interval '{_GRACE_SECONDS} seconds'
                    ORDER BY created LIMIT ? FOR UPDATE SKIP LOCKED)
                RETURNING id, job""",
            *(self.node, self.node, *parameters, limit),
        )

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[None]:
        """The pool lets go of a connection's locks when it takes it back."""
        async with self._connection() as connection:
            await connection.execute("SELECT pg_advisory_lock(0, hashtext($1))", name, timeout=86400)
            yield

    async def listen(self, topic: str, listener: Callable[[str], None]) -> None:
        self._listeners[topic] = listener

    async def notify(self, topic: str, message: str) -> None:
        self._deliver(topic, message)
        await self.run("SELECT pg_notify(?, ?)", _CHANNEL, f"{self.node} {topic} {message}")

    async def scrub(self) -> None:
        """The server's own vacuum does that."""

    async def version(self) -> int:
        [(exists,)] = await self.run("SELECT to_regclass('migrations') IS NOT NULL")
        [(version,)] = await self.run("SELECT count(*) FROM migrations") if exists else [(0,)]
        refuse_newer(version, len(migrations("state")), "state")
        return int(version)

    async def migrate(self) -> None:
        steps = migrations("state")
        if await self.version() < len(steps):
            async with self.lock("migrations"), self.transaction():
                await self.run("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)")
                for number in range(await self.version(), len(steps)):
                    for statement in steps[number]:
                        await self.run(statement)
                    await self.run("INSERT INTO migrations (number) VALUES (?)", number + 1)

    async def stay_present(self, present: asyncio.Event) -> None:
        """Holds this process's lock and hears notifications, through restarts of the server."""
        while True:
            with suppress(StateError):
                async with self._connection() as connection:
                    await connection.execute("SELECT pg_advisory_lock($1)", self.node)
                    await connection.add_listener(_CHANNEL, self._on_notification)
                    if present.is_set():
                        log.info("PostgreSQL answers again.")
                        for listener in self._listeners.values():  # Something may have been missed.
                            listener("")
                    present.set()
                    try:
                        while True:
                            await asyncio.sleep(_PING_SECONDS)
                            await connection.execute("SELECT 1")
                    finally:
                        with suppress(*_FAILED):  # The pool warns if it gets back a connection that listens.
                            connection.terminate()
            log.warning("PostgreSQL does not answer. Trying again.")
            await asyncio.sleep(0.2)

    def _on_notification(self, _connection: object, _process: int, _channel: str, payload: str) -> None:
        sender, topic, message = payload.split(" ", 2)
        if sender != str(self.node):
            self._deliver(topic, message)

    def _deliver(self, topic: str, message: str) -> None:
        if topic in self._listeners:
            self._listeners[topic](message)

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[Any]:
        with _plain_errors():
            if connection := self._transactions.get(asyncio.current_task()):
                yield connection
                return
            connection = await self._acquire()
            try:
                yield connection
            finally:
                with suppress(*_FAILED):  # The work is done. The pool drops a connection that has died since.
                    await self._pool.release(connection)

    async def _acquire(self) -> Any:
        """Only connecting is tried again. A statement that was sent may have taken effect."""
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while True:
                with suppress(*_FAILED):
                    return await self._pool.acquire()
                await asyncio.sleep(0.2)


def _address(url: str) -> dict[str, Any]:
    """asyncpg's arguments for a URL that was written for libpq or another client."""
    server, _, query = url.partition("?")
    given, tls = dict(parse_qsl(query)), None
    if given.get("sslrootcert") == "system":
        tls = ssl.create_default_context()
        del given["sslrootcert"]
    elif given.get("channel_binding") == "require" and given.get("sslmode") != "verify-full":
        log.warning("The driver has no channel binding. To verify PostgreSQL, add sslrootcert=system to state_url.")
        if given.get("sslmode") != "verify-ca":
            given["sslmode"] = "require"  # Channel binding implies TLS.
    options = {name: value for name, value in given.items() if not _FOREIGN_OPTION.fullmatch(name)}
    return {"dsn": f"{server}?{urlencode(options)}", "ssl": tls}


@asynccontextmanager
async def inspect_postgres(url: str) -> AsyncIterator[PostgresDatabase]:
    """Connected, with nothing changed."""
    with _plain_errors():  # With a minimum size, the pool would log a traceback at each try during an outage.
        pool = await asyncpg.create_pool(
            **_address(url),
            min_size=0,
            max_size=10,
            timeout=10,
            command_timeout=60,
            init=lambda connection: connection.execute(_KEEPALIVES),
            reset=lambda connection: connection.execute(connection.get_reset_query() + _KEEPALIVES),
        )
    try:
        with _plain_errors():  # A wrong address fails at once.
            await pool.release(await pool.acquire())
        yield PostgresDatabase(pool)
    finally:
        pool.terminate()


@asynccontextmanager
async def open_postgres(url: str) -> AsyncIterator[PostgresDatabase]:
    async with inspect_postgres(url) as db:
        await db.migrate()
        presence = asyncio.create_task(db.stay_present(present := asyncio.Event()))
        try:
            await present.wait()
            yield db
        finally:
            presence.cancel()
            await asyncio.wait([presence])
