"""Brings the index up to date with the sources, doing no work twice."""

import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from rag.errors import DocentError
from rag.glossary import Glossary, load_glossary
from rag.ingest.chunker import Chunker
from rag.ingest.citing import Citer
from rag.ingest.paid_vectors import inherited_vectors
from rag.ingest.pieces import PieceCutter, embedded_text
from rag.ingest.post_rows import PostRowMaker
from rag.ingest.rows import RowMaker
from rag.ingest.scan import Scan, scan
from rag.ingest.sources.community.store import keep_only
from rag.ingest.staff_talk import StaffTalk
from rag.ingest.synthetic_questions import QuestionStore
from rag.languages.detect import detect_language
from rag.languages.language import load_language
from rag.languages.locale import Locale
from rag.languages.terms import Analyzer
from rag.models.budget import Budget
from rag.models.catalog import embedder_for
from rag.models.registry import Models, model_key, model_name
from rag.settings import Endpoint, RagSettings
from rag.sqlite import driver
from rag.store.health import building_for
from rag.store.tables import Rules
from rag.store.vectors import Vectors
from rag.store.writer import IndexWriter, QuestionRow, Update, open_writer
from rag.text import content_hash, markdown
from rag.types import NOTICE, REPLY, IndexReport, Progress, no_progress

_RECIPE = "13"  # Raise it when conversion, chunking, terms or vectors change, so that documents are read again.
_EMBEDDING_BATCH = 256
_LANGUAGE_SAMPLES = 100


async def update_index(
    settings: RagSettings,
    questions: QuestionStore,
    progress: Progress = no_progress,
    *,
    refresh: Collection[str] | None = None,
    dry_run: bool = False,
    budget: Budget | None = None,
) -> IndexReport:
    """Updates the index with no chat model. `refresh` holds the keys of the remote sources to fetch; None is all."""
    try:
        with nullcontext() if dry_run else building_for(settings):
            async with open_writer(settings.data_dir) as writer:
                models = Models(settings.endpoints, budget, background=True)
                return await _Run(settings, writer, questions, progress, models).run(refresh, dry_run)
    except (driver.OperationalError, OSError) as error:
        raise DocentError(
            f"Indexing failed: {error}. Check the disk's free space and the data folder's permissions. "
            "The old index, if there is one, is kept."
        ) from error


@dataclass
class _Run:
    settings: RagSettings
    writer: IndexWriter
    questions: QuestionStore
    progress: Progress
    models: Models

    async def run(self, refresh: Collection[str] | None, dry_run: bool) -> IndexReport:
        writer = self.writer
        look = partial(scan, self.settings, await writer.documents(), self.progress)
        meta = self._meta(writer.meta.get("language", "en"))
        found = await look(meta["recipe"], refresh=refresh)
        if found.documents or found.removed:
            meta, first = self._meta(await self._language(found)), meta
            if meta != first and found.report.unchanged:
                found = await look(meta["recipe"], refresh=refresh)
        update = Update(meta, removed=found.removed, rules=self._rules(meta["language"], found.report))
        await self._chunk(found, update)
        question_texts = await self._attach_questions(update, found.report)
        if dry_run:
            return found.report
        await keep_only(self.settings.data_dir, found.report.sources)
        await writer.restamp(found.touched)
        has_new_rules = not update.rules.meta.items() <= writer.meta.items()
        if update.documents or update.removed or update.questions or has_new_rules:
            await self._publish(update, question_texts)
        found.report.failed |= json.loads(writer.meta["link_problems"])
        await writer.record_outcomes({key: found.report.sources[key] for key in found.report.fetched})
        return found.report

    def _meta(self, language: str) -> dict[str, str]:
        index = self.settings.index
        embedder = model_key(embedder_for(self.settings, language))
        recipe = content_hash(_RECIPE, embedder, language, str(index.chunk_tokens), str(index.piece_tokens))
        return {"embedder": embedder, "language": language, "recipe": recipe}

    def _rules(self, language: str, report: IndexReport) -> Rules:
        settings = self.settings
        try:
            glossary = load_glossary(settings.glossary)
        except DocentError as error:  # The last good one stays in force.
            report.failed[settings.glossary.path.name] = str(error)
            glossary = Glossary.model_validate_json(self.writer.meta.get("glossary", "{}"))
        collections = {source.key(settings.data_dir): source.collection for source in settings.all_sources}
        links = settings.tables.links if settings.tables.enabled else ()
        return Rules(glossary, links, collections, Analyzer(load_language(language)).terms)

    async def _language(self, found: Scan) -> str:
        """Detects the language of the whole index as it will be, from old and new documents in proportion."""
        new = [document for document in found.documents.values() if not document.sheets]
        share = round(_LANGUAGE_SAMPLES * len(new) / (len(new) + found.report.unchanged or 1))
        samples = (
            [markdown.prose(each.converted.text[:4000]) for each in new[:: len(new) // share or 1]] if share else []
        )
        old = await self.writer.sample(_LANGUAGE_SAMPLES - share, [*found.removed, *found.documents])
        # Tables are mostly names and codes, so they count only where there is no prose.
        rows = [row for each in found.documents.values() for sheet in each.sheets for row in sheet.rows[:20]]
        # "No" and "E01" would pass for Portuguese.
        worded = ([cell for cell in row if isinstance(cell, str)] for row in rows[:_LANGUAGE_SAMPLES])
        cells = [" ".join(cell for cell in row if " " in cell or not cell.isascii()) for row in worded]
        return detect_language(sample[:1000] for sample in samples + old or cells)

    async def _chunk(self, found: Scan, update: Update) -> None:
        if not found.documents:
            return
        embedder, index = await self.models.embedder(model_name(update.meta["embedder"])), self.settings.index
        language, count = load_language(update.meta["language"]), embedder.count_tokens
        maker = RowMaker(
            Chunker(count, embedder.window, index.chunk_tokens),
            PieceCutter(count, embedder.window, index.piece_tokens, language, Analyzer(language).terms),
        )
        posts = PostRowMaker(maker, Locale(self.settings.language or language.code, self.settings).phrases)
        talk = None
        for done, (key, document) in enumerate(found.documents.items(), 1):
            source, entry = document.source, document.entry
            citer = Citer(
                entry.path, document.converted, url=entry.url, link=source.link, style=source.style, site=document.site
            )
            if document.sheets:
                update.sheets[key] = citer.url, document.sheets
                rows = maker.table_rows(document, self.settings.tables.searched_rows, citer)
            elif document.post:
                # Small talk is stored with no rows, so that it is not judged again.
                talk = talk or await StaffTalk.load(self.settings, language.code, self.models)
                rows = posts.rows(
                    await talk.without_small_talk(document.post), citer, is_tracker=bool(source.github_issues)
                )
            else:
                rows = maker.prose_rows(key[0], document, citer)
            update.documents[key] = document.stored(update.meta["recipe"]), rows
            self.progress("Chunking", done, len(found.documents))

    async def _attach_questions(self, update: Update, report: IndexReport) -> dict[str, str]:
        """Adds the synthetic questions that were already paid for, and returns their text by hash."""
        if not (wanted := self.settings.index.questions):
            return {}
        bare = await self.writer.chunks_without_questions([*update.removed, *update.documents])
        prose = [
            chunks
            for key, (_, chunks) in update.documents.items()
            if key not in update.sheets and not key[1].endswith((NOTICE, REPLY))
        ]
        bare |= {chunk.hash: len(chunk.plain) for chunks in prose for chunk in chunks}
        analyzer, texts = Analyzer(load_language(update.meta["language"])), {}
        for chunk_hash, questions in (await self.questions.load(list(bare))).items():
            del bare[chunk_hash]
            for question in questions[:wanted]:
                texts[digest := content_hash("?", question)] = question
                update.questions.append(QuestionRow(chunk_hash, digest, " ".join(analyzer.terms(question))))
        report.chunks_without_questions = len(bare)
        report.characters_without_questions = sum(bare.values())
        return texts

    async def _publish(self, update: Update, question_texts: dict[str, str]) -> None:
        model = update.meta["embedder"]
        embedder = await self.models.embedder(model_name(model))
        if isinstance(model_name(model), Endpoint):
            await self._inherit_vectors(model, update)
        pieces = {
            each.hash: each.embedded for _, rows in update.documents.values() for row in rows for each in row.pieces
        }
        if model != self.writer.meta.get("embedder"):  # Documents that cannot be read just now need its vectors too.
            for digest, plain, text in await self.writer.pieces([*update.removed, *update.documents]):
                pieces.setdefault(digest, embedded_text(plain.rpartition("\n")[0], text))
        await self._embed("Embedding", model, pieces, embedder.embed_passages)
        await self._embed("Embedding questions", model, question_texts, embedder.embed_queries)
        width = await self.writer.dimensions(model) or (await embedder.embed_queries(["width"])).shape[1]
        update.meta["dimensions"] = str(width)
        await self.writer.publish(update)

    async def _inherit_vectors(self, model: str, update: Update) -> None:
        for key, (_, chunks) in update.documents.items():
            if old := await self.writer.chunks_of_first_release(key, model):
                found = inherited_vectors(old, chunks)
                await self.writer.save_embeddings(model, found.keys(), found.values())

    async def _embed(
        self, stage: str, model: str, texts: dict[str, str], embed: Callable[[Sequence[str]], Awaitable[Vectors]]
    ) -> None:
        missing = await self.writer.unembedded(model, texts)
        for start in range(0, len(missing), _EMBEDDING_BATCH):
            batch = missing[start : start + _EMBEDDING_BATCH]
            await self.writer.save_embeddings(model, batch, await embed([texts[digest] for digest in batch]))
            self.progress(stage, start + len(batch), len(missing))
