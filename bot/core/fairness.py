"""Decides whose question is next: communities take turns, and a conversation keeps its order."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class Ticket:
    lanes: frozenset[Hashable]  # Questions that share a lane run one after another.
    called: asyncio.Event = field(default_factory=asyncio.Event)


class FairQueue:
    def __init__(self, size: int, at_once: int) -> None:
        self._size = size
        self._at_once = at_once
        self._waiting: dict[str, deque[Ticket]] = {}  # by community, the one whose turn it is first
        self._running: set[Ticket] = set()

    @property
    def depth(self) -> int:
        return sum(map(len, self._waiting.values()))

    @property
    def room(self) -> int:
        return max(0, self._size - self.depth)

    def admits(self, community: str) -> bool:
        """The last tenth is kept for communities with nothing waiting, so that a crowded one cannot shut them out."""
        return self.room > (self._size // 10 if community in self._waiting else 0)

    def join(self, community: str, lanes: frozenset[Hashable]) -> Ticket:
        self._waiting.setdefault(community, deque()).append(ticket := Ticket(lanes))
        self._call_next()
        return ticket

    @asynccontextmanager
    async def turn(self, ticket: Ticket) -> AsyncIterator[None]:
        try:
            await ticket.called.wait()
            yield
        finally:
            self.leave(ticket)

    def leave(self, ticket: Ticket) -> None:
        self._running.discard(ticket)
        for community, tickets in list(self._waiting.items()):
            if ticket in tickets:
                self._take(community, ticket)
        self._call_next()

    def _call_next(self) -> None:
        while len(self._running) < self._at_once and (found := self._next()):
            self._take(*found)
            self._running.add(found[1])
            found[1].called.set()

    def _next(self) -> tuple[str, Ticket] | None:
        taken = {lane for ticket in self._running for lane in ticket.lanes}
        for community, tickets in self._waiting.items():
            for ticket in tickets:
                if taken.isdisjoint(ticket.lanes):
                    return community, ticket
                taken |= ticket.lanes
        return None

    def _take(self, community: str, ticket: Ticket) -> None:
        tickets = self._waiting.pop(community)
        tickets.remove(ticket)
        if tickets:
            self._waiting[community] = tickets  # now last
