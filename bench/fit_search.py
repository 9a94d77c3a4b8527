"""Fits the two adapters that teach the search how members ask: python -m bench.fit_search MANUALS

MANUALS is a folder with the documentation of each project that bench/asked names. It also reads
bench/saved/training/. It needs `pip install torch transformers`, and about half an hour on one core.
Run `bench.fit` afterwards.
"""

# Only the scripts that fit adapters need torch, so it is no dependency.
# mypy: disable-error-code="import-not-found"

import argparse
import asyncio
import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy, normalize, pad

from bench.lora import Adapted, batches
from bench.saved_answers import Case, read_communities
from bench.workspace import folder_project
from rag import KnowledgeBase, Trace
from rag.languages.language import load_language
from rag.models.budget import MemoryBudget, Spend
from rag.models.catalog import DEFAULT_EMBEDDER, PARAPHRASE_EMBEDDER, SEARCH_ADAPTERS
from rag.models.onnx.local import PROBES, common_part
from rag.resources import Resources
from rag.retrieve.rerank import in_words, piece_text
from rag.routes.faq_answers import MemoryFaqAnswerStore
from rag.text import words

ASKED = Path(__file__).parent / "asked"
OPENING = 8  # words, by which a line of bench/asked names its piece
_RANK, _RATE, _SHARPNESS = 16, 1e-3, 20
_SEARCH_BATCH = 48
_CLUSTER, _CLUSTERS, _RIVALS = 4, 4, 4  # answers that are alike; clusters to a batch; how near a wrong piece is
_TOKENS_AT_ONCE = 1280
_STRENGTH = 0.6
_FACTS = 3  # in a piece that is made of saved answers
_NO_ANSWER = 0.47  # the likeness that a right piece should pass and a wrong one should not, as before the fit


@dataclass(frozen=True, eq=False)
class Manual:
    texts: list[str]  # of its pieces, in order
    vectors: torch.Tensor
    sections: torch.Tensor
    messages: dict[int, list[str]]  # by the piece that answers them
    rivals: dict[int, list[int]]  # the other pieces that are nearest to those messages

    def may_answer_too(self, answers: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
        """For each answer, which other pieces are its copies, or its neighbours in a section."""
        apart = (answers[:, None] - others).abs()
        is_beside = (self.sections[answers, None] == self.sections[others]) & (apart <= 2)
        return (is_beside | (self.vectors[answers] @ self.vectors[others].T > 0.95)) & (apart > 0)


def rarities(model: Adapted, texts: Sequence[str]) -> torch.Tensor:
    """The weight of each of the model's tokens, much as the search gives it to a word."""
    tokenizer = model.tokenizer
    found = Counter(token for ids in tokenizer(list(texts))["input_ids"] for token in set(ids))
    counts = torch.tensor([found[token] for token in range(len(tokenizer))])
    rarity = ((len(texts) + 1) / (counts + 0.5)).log().masked_fill(counts == 0, 4).clamp(min=0.5)
    stop, names = set(load_language("en").entries("stop")), tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    return rarity**0.75 * torch.tensor([name.lstrip("#").isalnum() and name not in stop for name in names])


async def read_manual(asked: Path, documents: Path, work: Path) -> Manual:
    settings = folder_project(documents, work / documents.name)
    async with KnowledgeBase(settings) as knowledge:
        await knowledge.index()
    resources = Resources(settings, MemoryFaqAnswerStore(), MemoryBudget(Spend()))
    async with resources.context(frozenset(settings.collections), Trace()) as ctx:
        chunks = ctx.snapshot.keywords.chunk_ids.tolist()
        passages = {each.id: each for each in await ctx.snapshot.passages(chunks)}
        pieces = [(passages[piece.chunk], piece) for piece in await ctx.snapshot.pieces(chunks)]
    await resources.index.close()
    places = {
        (passage.path, passage.title.rpartition(" > ")[2], opening(passage.text[piece.start : piece.end])): at
        for at, (passage, piece) in enumerate(pieces)
    }
    rows = map(json.loads, asked.read_text("utf-8").splitlines())
    messages = {places[key]: texts for *name, texts in rows if (key := tuple(name)) in places}
    vectors = torch.stack([torch.tensor(piece.vector) for _, piece in pieces])
    sections = torch.tensor([hash(passage.section) for passage, _ in pieces])
    manual = Manual([piece_text(*each) for each in pieces], vectors, sections, messages, {})
    for at, texts in messages.items():
        scores = vectors @ torch.tensor(await ctx.embedder.embed_queries(texts)).sum(0)
        scores[at] = scores[manual.may_answer_too(torch.tensor([at]), torch.arange(len(pieces)))[0]] = -2
        manual.rivals[at] = scores.topk(_RIVALS).indices.tolist()
    return manual


def opening(text: str) -> str:
    return " ".join(words(text)[:OPENING])


def fit_search(manuals: Sequence[Manual]) -> Adapted:
    """Only messages are read through this adapter, so an index stays as it is, and every piece is a rival for free."""
    model = Adapted(DEFAULT_EMBEDDER, _RANK)

    def embed(texts: Sequence[str]) -> torch.Tensor:
        return normalize(model.encode(texts, 96)[0][:, 0])

    def loss(batch: list[tuple[str, Manual, int]]) -> torch.Tensor:
        total = torch.tensor(0.0)
        for (_, manual, at), vector in zip(batch, normalize(embed([row[0] for row in batch]) - common), strict=True):
            spared = manual.may_answer_too(answer := torch.tensor([at]), torch.arange(len(manual.texts)))
            total = total + cross_entropy(_SHARPNESS * (manual.vectors @ vector) - 2 * spared, answer)
        return total / len(batch)

    common = torch.tensor(common_part(embed(PROBES).detach().numpy()))
    rows = [(text, manual, at) for manual in manuals for at, texts in manual.messages.items() for text in texts]
    steps = list(batches(rows, _SEARCH_BATCH))  # A second pass learns these manuals, and helps no other.
    model.learn(map(loss, steps), len(steps), _RATE)
    return model


def fit_matching(manuals: Sequence[Manual], communities: Sequence[list[Case]]) -> Adapted:
    """This one reads both sides, and is scored as the search does it: word by word, and as a whole."""
    model = Adapted(PARAPHRASE_EMBEDDER, _RANK)
    rarity = {manual: rarities(model, manual.texts) for manual in manuals}
    usual = rarities(model, [f"{case.question} {case.answer}" for cases in communities for case in cases])

    def logits(texts: list[str], shown: list[str], rarity: torch.Tensor) -> torch.Tensor:
        asked, ids = _encode(model, texts, 48)
        pieces, _ = _encode(model, shown, 128)
        weights = normalize(rarity[ids], p=1)
        best = (normalize(asked[weights > 0], dim=-1) @ normalize(pieces, dim=-1).mT).amax(-1)
        owners = (weights > 0).nonzero()[:, 0]
        match = torch.zeros(len(texts), len(shown)).index_add(0, owners, (best * weights[weights > 0]).T)
        likeness = (match + normalize(asked.sum(1)) @ normalize(pieces.sum(1)).T) / 2
        # The added zero stands for "none of these", which keeps the likeness of use to the confidence.
        return pad(_SHARPNESS * (likeness - _NO_ANSWER), (0, 1))

    def manual_loss(manual: Manual, answers: list[int]) -> torch.Tensor:
        shown = list(dict.fromkeys([*answers, *(random.choice(manual.rivals[at]) for at in answers)]))
        texts = [text for at in answers for text in manual.messages[at]]
        right = torch.tensor([place for place, at in enumerate(answers) for _ in manual.messages[at]])
        spared = pad(manual.may_answer_too(torch.tensor(answers)[right], torch.tensor(shown)), (0, 1))
        scores = logits(texts, [manual.texts[at] for at in shown], rarity[manual]) - 2 * spared
        without = scores.scatter(1, right[:, None], -torch.inf).log_softmax(1)[:, -1]
        return cross_entropy(scores, right) - 0.2 * without.mean()

    def community_loss(cases: list[Case]) -> torch.Tensor:
        """Its near misses are what the manuals' messages lack: questions on the subject that nothing answers."""
        groups = _grouped(cases)
        asked = [(text, at) for at, group in enumerate(groups) for case in group for text in _wordings(case)]
        asked += [(text, len(groups)) for case in cases for text in _two(case.different)]
        scores = logits([text for text, _ in asked], list(map(_as_piece, groups)), usual)
        return cross_entropy(scores, torch.tensor([at for _, at in asked]))

    steps = [partial(manual_loss, manual, answers) for manual in manuals for answers in _alike(manual)]
    steps += [partial(community_loss, cases) for cases in communities]
    random.shuffle(steps)
    model.learn((step() for step in steps), len(steps), _RATE)
    for adapter in model.adapters:  # At full strength, it takes too many plain questions for near misses.
        adapter.up.data *= _STRENGTH
    return model


def _grouped(cases: list[Case]) -> list[list[Case]]:
    """A piece of a community's page often holds several facts."""
    groups: list[list[Case]] = []
    for case in random.sample(cases, len(cases)):
        if not groups or len(groups[-1]) == _FACTS or random.random() < 1 / 2:
            groups.append([])
        groups[-1].append(case)
    return groups


def _as_piece(cases: list[Case]) -> str:
    """Each answer under its question, or more often under that question's subject, as a heading has it."""
    is_asked = random.random() < 1 / 4
    return " ".join(f"{case.question if is_asked else _subject(case)} {case.answer}" for case in cases)


def _wordings(case: Case) -> list[str]:
    """One is in the page's own words. Without it, the model learns that shared words mean a near miss."""
    return [case.question if random.random() < 4 / 5 else _subject(case), *_two(case.paraphrase)]


def _two(texts: list[str]) -> list[str]:
    return random.sample(texts, min(2, len(texts)))


def _subject(case: Case) -> str:
    stop = load_language("en").entries("stop")
    return " ".join(word for word in words(case.question) if word not in stop)


def _alike(manual: Manual) -> Iterator[list[int]]:
    """The answers in batches of a few clusters, so that they are hard to tell apart."""
    left = random.sample(list(manual.messages), len(manual.messages))
    while len(left) >= _CLUSTER:
        batch: list[int] = []
        while left and len(batch) < _CLUSTER * _CLUSTERS:
            batch += [left[at] for at in (manual.vectors[left] @ -manual.vectors[left[0]]).argsort()[:_CLUSTER]]
            left = [at for at in left if at not in batch]
        yield batch


def _encode(model: Adapted, texts: list[str], longest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """As `model.encode`, but a few texts of like length at a time, which saves most of the padding."""
    order = torch.tensor([len(text) for text in texts]).argsort()
    parts = [
        model.encode([in_words(texts[at]) for at in part], longest) for part in order.split(_TOKENS_AT_ONCE // longest)
    ]
    vectors = torch.cat([pad(part, (0, 0, 0, longest - part.shape[1])) for part, _ in parts])
    ids = torch.cat([pad(part, (0, longest - part.shape[1])) for _, part in parts])
    return vectors[order.argsort()], ids[order.argsort()]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("manuals", type=Path)
    arguments.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "docent-bench"))
    options = arguments.parse_args()
    files = sorted(ASKED.glob("*.jsonl"))
    manuals = [asyncio.run(read_manual(file, options.manuals / file.stem, options.work)) for file in files]
    print(sum(len(texts) for manual in manuals for texts in manual.messages.values()), "messages", flush=True)
    communities = read_communities(sorted(ASKED.with_name("saved").glob("training/*.jsonl")))
    fit_matching(manuals, communities).save(SEARCH_ADAPTERS[PARAPHRASE_EMBEDDER])
    fit_search(manuals).save(SEARCH_ADAPTERS[DEFAULT_EMBEDDER])


if __name__ == "__main__":
    main()
