"""What staff do with the bot's answers: retract them, see why, and read the figures."""

import time
from dataclasses import dataclass

from bot.core.access import Access
from bot.core.commands.registry import command
from bot.core.conversations import Conversations
from bot.core.event import Event, RefusedError
from bot.core.insights.gaps import Gaps
from bot.core.insights.stats import Stats
from bot.core.messages import Role
from bot.core.platform import DeliveryError
from bot.core.state.feedback import SolvedLog
from bot.core.state.handoffs import HandoffLog
from bot.core.state.retention import Retention
from bot.core.state.turns import Records, StoredTurn, Turns

_STATS_DAYS = 30


@dataclass
class StaffCommands:
    access: Access
    turns: Turns
    conversations: Conversations
    records: Records
    gaps: Gaps
    solved: SolvedLog
    handoffs: HandoffLog
    retention: Retention

    @command("retract", role=Role.STAFF, private=True, menu="Retract answer", slash=False)
    async def retract(self, event: Event) -> None:
        """Remove an answer."""
        turn = await self._quoted_answer(event)
        await self.retention.evict(turn.answer)
        await self.turns.retract(turn.id)
        await self.gaps.note(turn)
        messages = [key.rpartition(":")[2] for key in await self.turns.answer_messages(turn.id)]
        result = "retracted"
        try:
            await event.platform.delete(event.place, messages)
        except DeliveryError:  # A platform may refuse to delete an old message.
            result = "retracted_not_deleted"
        await event.reply(f"{event.phrases(result)} {event.phrases('retract_advice')}")

    @command("why", role=Role.STAFF, private=True, menu="Why this answer", slash=False)
    async def why(self, event: Event) -> None:
        """See why an answer was given."""
        why = (await self._quoted_answer(event)).why
        await event.reply_privately(f"```\n{why.replace('```', '')}```" if why else event.phrases("why_erased"))

    @command("stats", role=Role.STAFF, private=True, staff_anywhere=True)
    async def show_stats(self, event: Event) -> None:
        """Volume, outcomes, votes, speed and spend."""
        since, phrases = time.time() - _STATS_DAYS * 86400, event.phrases
        communities = await self.access.overseen(event.message)
        stats = Stats.of(await self.records.since(since, communities))
        total, rate, votes = stats.questions or 1, stats.helpful_rate, stats.up + stats.down
        outcomes = ", ".join(
            f"{count} {phrases(f'outcome_{outcome}')}" for outcome, count in stats.outcomes.most_common()
        )
        text = phrases(
            "stats",
            days=_STATS_DAYS,
            questions=stats.questions,
            outcomes=outcomes or phrases("none"),
            helpful=phrases("no_votes") if rate is None else phrases("of_votes", share=f"{rate:.0%}", count=votes),
            faq=f"{stats.outcomes['faq'] / total:.0%}",
            cached=f"{stats.cached / total:.0%}",
            clarified=f"{stats.outcomes['clarify'] / total:.0%}",
            median=f"{stats.median_ms / 1000:.1f}",
            slow=f"{stats.slow_ms / 1000:.1f}",
            cost=f"{stats.cost:.2f}",
            calls=stats.calls,
        )
        solved, waiting = await self.solved.count(since, communities), len(await self.handoffs.waiting(communities))
        await event.reply_privately(f"{text}\n{phrases('stats_solved', solved=solved, waiting=waiting)}")

    async def _quoted_answer(self, event: Event) -> StoredTurn:
        turn = await self.conversations.quoted_turn(event.message)
        if not turn or turn.place != event.place.key:
            raise RefusedError("not_an_answer")
        return turn
