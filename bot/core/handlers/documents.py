"""The documents, from the chat: /sources, /reindex, and files that an operator sends."""

import re
from collections.abc import Collection
from functools import partial
from pathlib import PurePosixPath

from bot.core.event import Event, Later
from bot.core.live import LiveReply
from bot.core.messages import Attachment, Attention, Button, Reply
from bot.core.platform import DeliveryError
from bot.core.presenting import failure_lines, when
from rag.errors import DocentError
from rag.ingest.report import Report, no_progress
from rag.ingest.sources.selection import WANTED_ENDINGS, ending
from rag.markdown import escape
from rag.section import DEFAULT_COLLECTION
from rag.store.index import SourceStatus
from rag.text import content_hash

_UPLOAD_BYTES = 20 * 2**20  # the most that Telegram lets a bot fetch


async def list_sources(event: Event) -> None:
    statuses = await event.docent.pipeline.bench.index.sources()
    is_operator = await event.docent.access.is_operator(event.message.sender)
    lines = []
    for key, label in (await _visible(event)).items():
        status = statuses.get(key, SourceStatus())
        if status.documents or label != "uploads":
            success = when(status.succeeded) if status.succeeded else "never"
            failures = f", {len(status.failures)} failed" if status.failures else ""
            lines.append(f"**{escape(label)}**: {status.documents} documents, last read {success}{failures}")
            lines += failure_lines(label, status.failures) if is_operator else []  # A cause may hold a server's path.
    await event.reply("\n".join(lines) or "There are no sources here.")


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
            text = _report_text(report, visible)
        except DocentError as error:
            text = escape(str(error))
        await live.finish(Reply(text))


def _report_text(report: Report, visible: dict[str, str]) -> str:
    lines = [f"Index updated: {report.summary}."]
    for key, label in visible.items():
        lines += failure_lines(label, report.sources.get(key, {}))
    if report.skipped:
        lines.append(f"\n{len(report.skipped)} or more were skipped; `docent index` lists them, with why.")
    return "\n".join(lines)


async def _visible(event: Event) -> dict[str, str]:
    """The labels of the sources that may be named here, by key. An operator's private chat sees all."""
    settings, message = event.docent.settings, event.message
    sees_all = message.place.community is None and await event.docent.access.is_operator(message.sender)
    keys = settings.source_keys(settings.collections if sees_all else event.collections)
    return {key: source.label for source in settings.all_sources if (key := source.key(settings.data_dir)) in keys}


async def is_upload(event: Event) -> bool:
    """Documents from an operator, with no words. With words, they are part of a question."""
    message = event.message
    bare = not (message.text.strip() or message.command or message.button) and message.attention is Attention.ADDRESSED
    documents = bool(message.attachments) and all(ending(each.name) in WANTED_ENDINGS for each in message.attachments)
    return bare and documents and await event.docent.access.is_operator(message.sender)


async def add_uploads(event: Event) -> None:
    # A file sent where a restricted collection is read must not become public.
    collections = event.collections - {DEFAULT_COLLECTION} or event.collections
    if len(collections) != 1:
        await event.reply("I cannot tell which collection this is for. Send it where only that one is read.")
        return
    [collection] = collections
    async with event.platform.typing(event.message.address):
        results = {_file_name(each): await _add(event, collection, each) for each in event.message.attachments}
    lines = [
        f"{escape(name)}: {escape(cause or f'indexed in the {collection} collection')}."
        for name, cause in results.items()
    ]
    added = [name for name, cause in results.items() if not cause]
    await event.reply(
        "\n".join(lines), tuple(Button(f"Remove {name}", f"unsend:{content_hash(collection, name)}") for name in added)
    )


async def _add(event: Event, collection: str, attachment: Attachment) -> str | None:
    """The cause, if it could not be indexed. An earlier file of that name then stays."""
    docent, name = event.docent, _file_name(attachment)
    if attachment.size > _UPLOAD_BYTES:
        return f"it is over the limit of {_UPLOAD_BYTES // 2**20} MB"
    earlier = await docent.uploads.load(collection, name)
    try:
        await docent.uploads.save(collection, name, await event.platform.download(attachment, _UPLOAD_BYTES))
        report = await docent.indexing.refresh_everywhere(no_progress, ())
        cause = report.sources[docent.settings.uploads(collection).key(docent.settings.data_dir)].get(name)
        cause = cause or report.skipped.get(name)
    except (DeliveryError, DocentError) as error:
        cause = str(error).rstrip(".")
    if cause:
        await (docent.uploads.save(collection, name, earlier) if earlier else docent.uploads.remove(collection, name))
    return cause


async def remove_upload(event: Event, digest: str) -> None:
    docent = event.docent
    for collection in event.collections:
        for name in await docent.uploads.hashes(collection):
            if content_hash(collection, name) == digest:
                await docent.uploads.remove(collection, name)
                await docent.indexing.refresh_everywhere(no_progress, ())
                await event.reply(f"Removed {escape(name)}.")
                return
    await event.notice("expired")


def _file_name(attachment: Attachment) -> str:
    name = PurePosixPath(attachment.name.replace("\\", "/")).name
    return re.sub(r"[^\w .()+-]", "_", name)[-60:].lstrip(". ")
