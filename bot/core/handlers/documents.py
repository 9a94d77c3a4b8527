"""The documents, from the chat: /sources and /reindex."""

import logging
from collections.abc import Collection
from functools import partial

from bot.core.event import Event, Later
from bot.core.live import LiveReply
from bot.core.messages import Reply
from bot.core.presenting import failure_lines, when
from rag import DocentError, IndexReport, SourceStatus
from rag.text import escape

log = logging.getLogger(__name__)


async def list_sources(event: Event) -> None:
    statuses = await event.docent.knowledge.sources()
    is_operator = await event.docent.access.is_operator(event.message.sender)
    lines, causes = [], False
    for key, label in (await _visible(event)).items():
        status = statuses.get(key, SourceStatus())
        if status.documents or label != "uploads":
            success = when(status.succeeded) if status.succeeded else "never"
            failures = f", {len(status.failures)} failed" if status.failures else ""
            lines.append(f"**{escape(label)}**: {status.documents} documents, last read {success}{failures}")
            if is_operator and status.failures:
                lines, causes = lines + failure_lines(label, status.failures), True
    # A cause may hold a server's path.
    await (event.confide if causes else event.reply)("\n".join(lines) or "There are no sources here.")


async def reindex(event: Event) -> Later:
    return partial(_reindex, event)


async def _reindex(event: Event) -> None:
    indexing, visible, name = event.docent.indexing, await _visible(event), event.message.text.strip()
    chosen = [key for key, label in visible.items() if label.lower() == name.lower()] if name else None
    if chosen == []:
        await event.reply(
            escape(f"There is no such source here. Choose from: {', '.join(dict.fromkeys(visible.values()))}.")
        )
    elif indexing.commanded:
        await event.reply("Indexing is already under way.")
    else:
        indexing.commanded = True
        try:
            await _reindex_live(event, chosen, visible)
        finally:
            indexing.commanded = False


async def _reindex_live(event: Event, chosen: Collection[str] | None, visible: dict[str, str]) -> None:
    async with LiveReply(event.platform, event.message.address) as live:
        live.draft("Indexing…")
        try:
            report = await event.docent.indexing.refresh_everywhere(
                lambda stage, done, of: live.draft(f"{stage}… {done}/{of}"), chosen
            )
            text = _report_text(event, report, visible)
        except DocentError as error:
            text = escape(shown_cause(event, error))
        await live.finish(Reply(text))


def shown_cause(event: Event, error: DocentError) -> str:
    """A cause may hold a server's path, so a server or group is not told it."""
    log.warning("Indexing failed: %s", error)
    return event.docent.phrases("indexing_failed") if event.message.place.community else str(error)


def _report_text(event: Event, report: IndexReport, visible: dict[str, str]) -> str:
    lines = [f"Index updated: {report.summary}."]
    causes = [line for key, label in visible.items() for line in failure_lines(label, report.sources.get(key, {}))]
    lines += [event.docent.phrases("see_sources")] if causes and event.message.place.community else causes
    if report.skipped:
        lines.append(f"\n{len(report.skipped)} or more were skipped; `docent index` lists them, with why.")
    return "\n".join(lines)


async def sees_all(event: Event) -> bool:
    """An operator's private chat may name what is in any collection."""
    return event.message.place.community is None and await event.docent.access.is_operator(event.message.sender)


async def _visible(event: Event) -> dict[str, str]:
    """The labels of the sources that may be named here, by key."""
    settings = event.docent.settings
    keys = settings.source_keys(settings.collections if await sees_all(event) else event.collections)
    return {key: source.label for source in settings.all_sources if (key := source.key(settings.data_dir)) in keys}
