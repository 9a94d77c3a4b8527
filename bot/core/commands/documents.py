"""The documents, from the chat: /sources and /reindex."""

import asyncio
import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from bot.core.access import Access
from bot.core.answering.live import LiveReply
from bot.core.commands.registry import command
from bot.core.event import Deferred, Event
from bot.core.indexing.chats import ChatSources
from bot.core.indexing.runner import Indexing
from bot.core.messages import Reply, Role
from bot.core.presenting import when
from bot.core.settings import Settings
from rag import DocentError, IndexReport, KnowledgeBase, SourceStatus
from rag.text import escape

log = logging.getLogger(__name__)

_LISTED_FAILURES = 10


@dataclass
class DocumentCommands:
    settings: Settings
    knowledge: KnowledgeBase
    chats: ChatSources
    access: Access
    indexing: Indexing
    _reindexing: asyncio.Lock = field(init=False, default_factory=asyncio.Lock)

    @command("sources", private=True)
    async def list_sources(self, event: Event) -> None:
        """What the bot answers from."""
        phrases, statuses = event.phrases, await self.knowledge.sources()
        is_operator = await self.access.is_operator(event.sender)
        lines, has_causes = [], False
        for key, label in (await self._visible(event)).items():
            status = statuses.get(key, SourceStatus())
            if status.documents or label != "uploads":
                read = when(status.succeeded) if status.succeeded else phrases("never")
                failed = phrases("source_failed", count=len(status.failures)) if status.failures else ""
                lines.append(
                    f"**{escape(label)}**: {phrases('source_read', count=status.documents, when=read)}{failed}"
                )
                if is_operator and status.failures:
                    lines, has_causes = lines + _failure_lines(event, label, status.failures), True
        # A cause may hold a server's path.
        await (event.reply_privately if has_causes else event.reply)("\n".join(lines) or phrases("sources_none"))

    async def _suggest(self, event: Event, typed: str) -> list[str]:
        labels = dict.fromkeys((await self._visible(event)).values())
        return [label for label in labels if typed.lower() in label.lower()]

    @command("reindex", role=Role.OPERATOR)
    async def reindex(self, event: Event, source: Annotated[str, "Only this source", _suggest] = "") -> Deferred | None:
        """Read the documents again."""
        visible = await self._visible(event)
        chosen = [key for key, label in visible.items() if label.lower() == source.lower()] if source else None
        if chosen != []:
            return partial(self._reindex, event, chosen, visible)
        await event.say("source_unknown", names=escape(", ".join(dict.fromkeys(visible.values()))))
        return None

    async def _reindex(self, event: Event, chosen: Collection[str] | None, visible: dict[str, str]) -> None:
        if self._reindexing.locked():
            await event.say("indexing_already")
            return
        async with self._reindexing, LiveReply(event.platform, event.message.address) as live:
            live.draft(indexing := event.phrases("indexing"))

            def progress(stage: str, done: int, total: int) -> None:
                # Its first word alone: the rest may name a source that is not for this place.
                live.draft(f"{event.phrases.get(f'stage_{stage.split()[0].lower()}', indexing)} {done}/{total}")

            try:
                report = await self.indexing.refresh_everywhere(progress, chosen)
                text = _report_text(event, report, visible)
            except DocentError as error:
                text = escape(shown_cause(event, error))
            await live.finish(Reply(text))

    async def _visible(self, event: Event) -> dict[str, str]:
        """The labels of the sources that may be named here, by key."""
        settings = self.settings
        if await sees_all(event, self.access):
            keys = settings.source_keys(settings.collections)
        else:
            keys = settings.source_keys(event.collections) - self.chats.withheld(event.place)
        return {key: source.label for source in settings.all_sources if (key := source.key(settings.data_dir)) in keys}


async def sees_all(event: Event, access: Access) -> bool:
    """Whether this is an operator's private chat, where what is in any collection may be named."""
    return not event.community and await access.is_operator(event.sender)


def shown_cause(event: Event, error: DocentError) -> str:
    """Logs why indexing failed, and words it for this place. A server or group is not told: it may hold a path."""
    log.warning("Indexing failed: %s", error)
    return event.phrases("indexing_failed") if event.community else str(error)


def _report_text(event: Event, report: IndexReport, visible: dict[str, str]) -> str:
    lines = [event.phrases("index_updated", **report.counts)]
    causes = [
        line for key, name in visible.items() for line in _failure_lines(event, name, report.sources.get(key, {}))
    ]
    lines += [event.phrases("see_sources")] if causes and event.community else causes
    if report.skipped:
        lines += ["", event.phrases("index_skipped", count=len(report.skipped))]
    return "\n".join(lines)


def _failure_lines(event: Event, source: str, failures: Mapping[str, str]) -> list[str]:
    lines = [f"- {escape(path or source)}: {escape(cause)}" for path, cause in failures.items()]
    if (more := len(lines) - _LISTED_FAILURES) > 0:
        lines[_LISTED_FAILURES:] = [f"- {event.phrases('more_in_log', count=more)}"]
    return lines
