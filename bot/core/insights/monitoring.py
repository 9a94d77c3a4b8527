"""/healthz and Prometheus /metrics. No label holds a person, a place or a question."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from bot.core.access import Access
from bot.core.answering.queue import FairQueue
from bot.core.insights.stats import OutcomeLog
from bot.core.settings import Settings
from bot.core.state.db.base import StateError
from bot.core.state.spend import Ledger
from rag import DocentError, KnowledgeBase, Outcome, Trace

log = logging.getLogger(__name__)

_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120)
_TENTHS = [tenth / 10 for tenth in range(1, 11)]


class Metrics:
    def __init__(self, queue: FairQueue) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(name, about, labels, registry=registry)

        self._duration = Histogram(
            "rag_query_duration_seconds", "Time in each stage.", ["stage"], buckets=_SECONDS, registry=registry
        )
        self._confidence = Histogram(
            "rag_rewrite_confidence", "The planning model's confidence.", buckets=_TENTHS, registry=registry
        )
        self._outcomes = counter("rag_outcomes", "Messages, by how they ended.", "outcome")
        self._queries = counter("rag_queries", "Questions, without small talk and those turned away.")
        self._cache_hits = counter("rag_cache_hits", "Questions answered from the cache.")
        self._rewrites = counter("rag_rewrites", "Questions that were rewritten for the search.")
        self._clarifications = counter("rag_clarifications", "Questions that got a question back.")
        self._calls = counter("rag_llm_calls", "Chat model calls made for answers.")
        self._tokens = counter("rag_llm_tokens", "Their tokens.", "direction")
        self._dollars = counter("rag_llm_cost_dollars", "Their cost, where the price is known.")
        self.spent = Gauge("rag_spend_today", "What counts against today's cap.", ["unit"], registry=registry)
        Gauge("rag_queue_depth", "Questions that are waiting.", registry=registry).set_function(lambda: queue.depth)
        for outcome in (*Outcome, "busy"):  # rate() misses the first event of a series that did not start at 0.
            self._outcomes.labels(outcome)

    def observe(self, outcome: str, trace: Trace | None) -> None:
        self._outcomes.labels(outcome).inc()
        if trace is None or outcome in (Outcome.GREETING, Outcome.THANKS):
            return
        for stage, ms in trace.timings_ms.items():
            self._duration.labels(stage).observe(ms / 1000)
        self._queries.inc()
        self._cache_hits.inc(trace.cached)
        self._rewrites.inc(trace.is_rewritten)
        self._clarifications.inc(outcome == Outcome.CLARIFY)
        self._calls.inc(trace.llm_calls)
        self._tokens.labels("in").inc(trace.tokens_in)
        self._tokens.labels("out").inc(trace.tokens_out)
        self._dollars.inc(trace.cost)
        if trace.plan:
            self._confidence.observe(trace.plan.confidence)


@dataclass
class Monitor:
    settings: Settings
    access: Access
    knowledge: KnowledgeBase
    ledger: Ledger
    queue: FairQueue
    outcomes: OutcomeLog

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[int]:
        """Listens during the block, and gives the port."""
        settings, metrics = self.settings.monitor, Metrics(self.queue)
        site = web.Application()
        site.add_routes([web.get("/healthz", self._health), web.get("/metrics", partial(self._scrape, metrics))])
        runner = web.AppRunner(site, access_log=None, shutdown_timeout=1)
        await runner.setup()
        self.outcomes.observers.append(metrics.observe)
        try:
            try:
                await web.TCPSite(runner, settings.host, settings.port).start()
            except OSError as error:
                raise DocentError(
                    f"Cannot listen on {settings.host}:{settings.port} ({error.strerror}). "
                    "Change monitor.port or monitor.host."
                ) from error
            port = runner.addresses[0][1]
            log.info("Monitoring: /healthz and /metrics are at %s:%d.", settings.host, port)
            yield port
        finally:
            self.outcomes.observers.remove(metrics.observe)
            await runner.cleanup()

    async def _health(self, _: web.Request) -> web.Response:
        parts = {name: platform.is_listening for name, platform in self.access.platforms.items()}
        parts |= {"index": await self.knowledge.is_sound(), "state": False}
        with suppress(StateError):
            await self.ledger.spent_today()
            parts["state"] = True
        return web.json_response(parts, status=200 if all(parts.values()) else 503)

    async def _scrape(self, metrics: Metrics, _: web.Request) -> web.Response:
        with suppress(StateError):  # The other metrics matter most when the state is down.
            spent = await self.ledger.spent_today()  # Indexing and other processes spend too.
            metrics.spent.labels("dollars").set(spent.dollars)
            metrics.spent.labels("tokens").set(spent.tokens)
        kind = "text/plain; version=0.0.4; charset=utf-8"
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": kind})
