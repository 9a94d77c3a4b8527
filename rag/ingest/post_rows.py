"""Turns a post into chunk rows. Its question goes where the models read it, and nowhere that a reply is made from."""

import time
from dataclasses import dataclass

from rag.editions import Edition
from rag.ingest.citing import Citer
from rag.ingest.rows import RowMaker
from rag.ingest.sources.community.posts import Post
from rag.languages.locale import Phrases
from rag.store.writer import ChunkRow, PieceRow
from rag.text import content_hash, markdown, shorten

_CONTEXT, _HEADLINE = 600, 100  # characters
_WHOLE = 1500  # An answer of up to so many characters is one piece, since its question leads to all of it.


@dataclass(frozen=True)
class PostRowMaker:
    maker: RowMaker
    phrases: Phrases

    def rows(self, post: Post, citer: Citer, is_tracker: bool) -> list[ChunkRow]:
        cutter = self.maker.cutter
        phrase = f"from_{post.state or 'open'}_issue" if is_tracker else "from_chat"
        title = self.phrases(phrase, date=time.strftime("%Y-%m-%d", time.gmtime(post.sent)))
        texts = [citer.absolute(chunk.text) for chunk in self.maker.chunker.chunks(post.text, "")]
        first, *rest = post.text.split("\n", 1)
        headline = markdown.plain(first) if rest and len(first) <= _HEADLINE else ""
        context = self._fitted(post.question or headline)
        rows = []
        for text, pieces in zip(texts, cutter.pieces([(title, context, text) for text in texts]), strict=True):
            words = markdown.plain(text)
            plain, terms = f"{context}\n{words}".lstrip(), cutter.terms(f"{post.question}\n{words}")
            if post.is_reply and len(texts) == 1 and len(text) <= _WHOLE:
                pieces = [PieceRow(content_hash(plain), plain, " ".join(dict.fromkeys(terms)), 0, len(text), 0, 1)]
            rows.append(ChunkRow(content_hash(plain), title, post.url, " ".join(terms), text, plain, Edition(), pieces))
        return rows

    def _fitted(self, question: str) -> str:
        cutter, context = self.maker.cutter, shorten(question, _CONTEXT)
        while context and cutter.count_tokens([context])[0] > cutter.window // 2:
            context = context[: len(context) * 3 // 4]
        return context
