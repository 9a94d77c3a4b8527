"""The state's database. Its SQL is all in this package, and keeps to what both SQLite and PostgreSQL speak."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from rag import DocentError

Row = Sequence[Any]


class StateError(DocentError):
    """The database is full, locked, damaged or out of reach."""


class Database(Protocol):
    node: int  # names this process, while it lives

    async def run(self, sql: str, *parameters: object) -> list[Row]:
        """One statement, with ? for each parameter, and the rows that it returns. Raises StateError."""

    async def columns(self, table: str) -> list[str]:
        """Empty if there is no such table."""

    def transaction(self) -> AbstractAsyncContextManager[None]:
        """This task's statements in the block take effect together."""

    async def claim(self, table: str, condition: str, parameters: Sequence[object], limit: int) -> list[Row]:
        """Takes over rows whose `node` is no living process. No two processes get the same row."""

    def lock(self, name: str) -> AbstractAsyncContextManager[object]:
        """Held by one process at a time, and let go if it dies."""

    async def listen(self, topic: str, listener: Callable[[str], None]) -> None: ...

    async def notify(self, topic: str, message: str) -> None:
        """Tells every process that serves from this state, this one too."""

    async def scrub(self) -> None:
        """Clears what was deleted off the disk, as far as the database lets a client."""


def marks(values: Sequence[object]) -> str:
    """A placeholder for each value."""
    return ", ".join("?" * len(values))
