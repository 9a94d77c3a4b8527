"""A model that many communities never need, so that it is fetched only when a question does."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from rag.errors import DocentError

log = logging.getLogger(__name__)

Model = TypeVar("Model")

_RETRY = 600  # seconds


class OnDemand(Generic[Model]):
    """Questions wait for the first `patience` seconds of its loading, and then go on without it until it is there."""

    def __init__(self, load: Callable[[], Coroutine[Any, Any, Model]], patience: float, without_it: str) -> None:
        self._load = load
        self._patience = patience
        self._without_it = without_it
        self._loading: asyncio.Task[Model | None] | None = None
        self._started = 0.0

    async def get(self) -> Model | None:
        has_failed = self._loading and self._loading.done() and not self._loading.result()
        if not self._loading or (has_failed and time.monotonic() > self._started + _RETRY):
            self._loading, self._started = asyncio.create_task(self._try()), time.monotonic()
        if not self._loading.done():
            await asyncio.wait([self._loading], timeout=max(0, self._started + self._patience - time.monotonic()))
        return self._loading.result() if self._loading.done() else None

    async def _try(self) -> Model | None:
        try:
            return await self._load()
        except DocentError as error:
            log.warning("For now, %s. %s", self._without_it, error)
            return None
