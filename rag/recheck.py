"""Whether a question that went unanswered has an answer now. It makes no model call."""

from collections.abc import Collection

from rag.answer.evidence import SEEN_LETTERS, is_strong
from rag.pipeline import Pipeline
from rag.types import Question, Trace

_LOOKED_AT = 5
_READ = 2  # The reranker is the slow part, and what is both new and good ranks high.


async def is_answered_now(pipeline: Pipeline, question: Question, seen: Collection[str], refused: str) -> bool:
    """`seen` are the chunks that were weighed then and `refused` is the answer given, so neither counts."""
    async with pipeline.bench.tools(question.collections, Trace()) as tools:
        query, retriever, lessons = question.text, tools.retriever, pipeline.bench.lessons
        saved = await lessons.answer(query, question.lessons, (), retriever)
        entry = await pipeline.faq_route.entry(query, question, tools)
        if any(each and each.answer and each.answer not in refused for each in (saved, entry)):
            return True
        if await lessons.sections(query, question.lessons, retriever):
            return True
        rows = (await tools.lookups.consult(question)).answer
        if rows and rows.text != refused:
            return True
        found = await retriever.search(query, (await retriever.embed([query]))[query], None)
        new = [passage for passage in found[:_LOOKED_AT] if passage.hash[:SEEN_LETTERS] not in seen]
        return is_strong(await retriever.rank(query, new[:_READ], _READ))
