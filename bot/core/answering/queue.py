"""Decides whose question is next: communities take turns, and a conversation keeps its order.

A question is started when its conversation and its chat have room, and stays so until its reply is out. It holds one
of the shared slots only while the answer is worked out, so a chat that takes replies slowly delays itself alone.
"""

import asyncio
from collections import Counter, deque
from collections.abc import Hashable
from dataclasses import dataclass, field

_LOOKUPS_AT_ONCE = 2


@dataclass(eq=False)
class Ticket:
    community: str
    chat: str
    lanes: frozenset[Hashable]  # Questions that share a lane run one after another.
    started: asyncio.Event = field(default_factory=asyncio.Event)
    has_slot: asyncio.Event = field(default_factory=asyncio.Event)


class FairQueue:
    def __init__(self, size: int, at_once: int) -> None:
        self._size = size
        self._at_once = at_once
        self._per_chat = max(1, at_once // 2)
        self._unstarted: list[Ticket] = []
        self._started: set[Ticket] = set()
        self._wanting: dict[str, deque[Ticket]] = {}  # a slot; by community, the one whose turn it is first
        self._working: set[Ticket] = set()
        self.lookups = asyncio.Semaphore(_LOOKUPS_AT_ONCE)  # for written answers, which need no slot

    @property
    def depth(self) -> int:
        return len(self._unstarted) + max(0, len(self._started) - self._at_once)

    @property
    def room(self) -> int:
        return max(0, self._size - self.depth)

    def admits(self, community: str) -> bool:
        """Of the last tenth, a community leaves as much as it has waiting, so a crowded one cannot shut others out."""
        waiting = sum(each.community == community for each in self._unstarted) + len(self._wanting.get(community, ()))
        return self.room > min(self._size // 10, waiting)

    def join(self, community: str, lanes: frozenset[Hashable], chat: str = "") -> Ticket:
        self._unstarted.append(ticket := Ticket(community, chat or community, lanes))
        self._start_next()
        return ticket

    async def take_slot(self, ticket: Ticket) -> None:
        ticket.has_slot.clear()  # It may have had one before.
        self._wanting.setdefault(ticket.community, deque()).append(ticket)
        self._fill_slots()
        await ticket.has_slot.wait()

    def free_slot(self, ticket: Ticket) -> None:
        """Also withdraws a request for one."""
        self._working.discard(ticket)
        if ticket in (wanting := self._wanting.get(ticket.community, deque())):
            wanting.remove(ticket)
            if not wanting:
                del self._wanting[ticket.community]
        self._fill_slots()

    def leave(self, ticket: Ticket) -> None:
        self.free_slot(ticket)
        self._started.discard(ticket)
        if ticket in self._unstarted:
            self._unstarted.remove(ticket)
        self._start_next()

    def _start_next(self) -> None:
        taken = {lane for ticket in self._started for lane in ticket.lanes}
        in_chat = Counter(ticket.chat for ticket in self._started)
        for ticket in self._unstarted:
            if in_chat[ticket.chat] < self._per_chat and taken.isdisjoint(ticket.lanes):
                in_chat[ticket.chat] += 1
                self._started.add(ticket)
                ticket.started.set()
            taken |= ticket.lanes
        self._unstarted = [ticket for ticket in self._unstarted if ticket not in self._started]

    def _fill_slots(self) -> None:
        while self._wanting and len(self._working) < self._at_once:
            tickets = self._wanting.pop(community := next(iter(self._wanting)))
            self._working.add(ticket := tickets.popleft())
            ticket.has_slot.set()
            if tickets:
                self._wanting[community] = tickets  # now last
