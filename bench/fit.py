"""Fits the weights of ranking and confidence, and reports each group of suites from a fit that left it out."""

import asyncio
import pickle
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from bench.workspace import FITTED, Suite, parser, suites
from rag import KnowledgeBase, Outcome, Trace
from rag.answer.excerpts import Quoter
from rag.evaluate import Case
from rag.evaluate.judging import answer_share, holds_answer, is_relevant, lost_at
from rag.evaluate.run import ranking_scores
from rag.languages.locale import Locale
from rag.models.budget import MemoryBudget, Spend
from rag.resources import Resources
from rag.retrieve.confidence import SURE, UNSURE, Reading, best_confidence, confidence_signals, read_question
from rag.retrieve.hybrid import Candidates
from rag.retrieve.rank import gather, piece_shares, weigh_passages
from rag.retrieve.retrieve import own_query
from rag.retrieve.weights import Scores, Weights, fitted
from rag.routes.faq_answers import MemoryFaqAnswerStore
from rag.settings import RagSettings
from rag.understand.rewrite import rewrite

# How much a question of each group counts. The conversational suites mark pages, not lines.
_RANKING = {"techqa": 0.1, "members": 0.1, "manuals": 0.1, "mtrag": 1, "watsonx": 1}
_SAY = {
    "shortlist": _RANKING,
    "chunks": _RANKING,
    "pieces": {"techqa": 1.5, "members": 1, "manuals": 1, "communities": 1, "foreign": 1, "small": 0.3, "mtrag": 0.15},
    "confidence": {
        "techqa": 1,
        "members": 1,
        "manuals": 1,
        "communities": 1,
        "foreign": 1,
        "small": 1,
        "tiny": 1.5,
        "mtrag": 0.2,
        "watsonx": 0.5,
    },
}
_CUT_FROM_MANUALS = ("manuals", "small", "tiny", "foreign")  # so they are left out together
_RIDGE = 0.005
_LOCALE = Locale("en", RagSettings())


@dataclass(frozen=True)
class Example:
    suite: str
    group: str
    case: Case
    found: Candidates
    question: Reading
    wording: str
    holds: Scores  # for each piece, how much of the answer it holds


async def collect(suite: Suite) -> list[Example]:
    """What the product gathers for each question, before any fitted weight is applied."""
    async with KnowledgeBase(suite.settings) as knowledge:
        await knowledge.index()
    settings, examples = suite.settings, []
    resources = Resources(settings, MemoryFaqAnswerStore(), MemoryBudget(Spend()))
    for case in suite.cases:
        asked = case.as_question(settings.history.turns, frozenset(settings.collections))
        async with resources.context(asked.collections, Trace(), asked=asked) as ctx:
            query = await own_query(ctx, asked, rewrite(asked.text, asked.history, ctx.locale.language))
            if found := await gather(ctx, query, settings.search.rerank_depth):
                holds = np.array([_holds(case, found, at) for at in range(len(found.pieces))])
                examples.append(
                    Example(suite.name, suite.group, case, found, read_question(ctx, query), query.text, holds)
                )
    await resources.index.close()
    return examples


def _holds(case: Case, found: Candidates, at: int) -> float:
    passage, piece = found.passages[found.owners[at]], found.pieces[at]
    if not is_relevant(case, [passage.path]):
        return 0
    text = passage.text[piece.start : piece.end]
    if case.must:
        return holds_answer(case, f"{passage.title.rpartition(' > ')[2]} {text}")
    share = answer_share(case, text)
    return share * (share > 0.15)


def _choice_model(choices: Sequence[tuple[Scores, Scores, float]]) -> Scores:
    """Conditional logit, by Newton's method. A choice is its rows' signals, how right each row is, and its say."""
    choices = [(rows - rows.mean(axis=0), right / right.sum(), say) for rows, right, say in choices if right.any()]
    scale = np.concatenate([rows for rows, _, _ in choices]).std(axis=0) + 1e-3
    weights, total = np.zeros(len(scale)), sum(say for _, _, say in choices)
    for step in range(10):
        gradient, curvature = _RIDGE * weights, _RIDGE * np.eye(len(scale))
        for given, right, say in choices:
            rows = given / scale
            chances = np.exp((scores := rows @ weights) - scores.max())
            chances /= chances.sum()
            gradient = gradient + say / total * (chances - right) @ rows
            centred = rows - chances @ rows
            curvature += say / total * (centred.T * chances) @ centred
        change = np.linalg.solve(curvature, gradient)
        weights -= change / max(1, np.abs(change).max() * (2 if step < 3 else 1))
    weights /= scale
    return weights


def fit(examples: Sequence[Example]) -> Weights:
    """New values for the signals that weights.toml names. Those of the search and the rules are set by hand."""
    weights = {model: dict(values) for model, values in fitted().items()}
    for model, say in _SAY.items():
        names = list(weights[model])
        choices = [
            (*_choice(model, each, names, weights), say[each.group] * _cost(model, each))
            for each in examples
            if each.group in say
        ]
        weights[model] = dict(zip(names, _choice_model(choices).round(2).tolist(), strict=True))
    return weights


def _cost(model: str, each: Example) -> float:
    """A long post always shares words with some page, so being taken in by one must weigh more."""
    return 1 + 2 * each.question.length * (model == "confidence" and not each.case.relevant)


def _choice(model: str, each: Example, names: list[str], weights: Weights) -> tuple[Scores, Scores]:
    found, case = each.found, each.case
    if model == "confidence":  # Against a row of zeros, the conditional logit is a logistic regression.
        signals = confidence_signals(found, each.question, piece_shares(found, weights))
        right = statistics.mean([bool(case.relevant), *_solved(each, weights)[1:]])
        return np.array([[signals[name] for name in names], [0] * len(names)]), np.array([right, 1 - right])
    rows = np.array([found.signals[name] for name in names]).T
    if model == "pieces":
        return rows, each.holds if each.group != "mtrag" else _on_relevant_page(each) * np.exp(
            10 * found.signals["search"]
        )
    order = np.argsort(-found.signals["search"])
    best = order[np.unique(found.owners[order], return_index=True)[1]]
    return rows[best], _on_relevant_page(each)[best]


def _on_relevant_page(each: Example) -> Scores:
    return np.array([is_relevant(each.case, [passage.path]) for passage in each.found.passages], float)[
        each.found.owners
    ]


def _solved(each: Example, weights: Weights) -> tuple[float, bool, bool]:
    """The confidence, and whether a sure reply and an unsure one would solve the question."""
    passages = weigh_passages(each.found, each.question, weights)
    quoter = Quoter(_LOCALE.analyzer, _LOCALE.phrases, set(_LOCALE.analyzer.terms(each.wording)), each.question.length)
    case = each.case if each.group != "watsonx" else each.case.model_copy(update={"answer": None})
    replies = quoter.sure(passages, RagSettings().answer.quote_characters), quoter.unsure(passages)
    sure, unsure = (not lost_at(case, replace(reply, outcome=Outcome.ANSWERED)) for reply in replies)
    return best_confidence(passages), sure, unsure


def figures(examples: Sequence[Example], weights: Weights) -> str:
    """As `docent eval` defines them, but with no clarifying question and no other route."""
    counts, ndcg = Counter[str](), dict[str, list[float]]()
    for each in examples:
        confidence, sure, unsure = _solved(each, weights)
        is_sure, case = confidence >= SURE, each.case
        if case.relevant:
            paths = [passage.path for passage in weigh_passages(each.found, each.question, weights)]
            ndcg.setdefault(each.suite, []).append(ranking_scores(paths, case.relevant)["nDCG@10"])
            counts.update(answerable=1, covered=is_sure, solved=sure if is_sure else unsure and confidence >= UNSURE)
        elif case.label == "unanswerable":
            counts.update(unanswerable=1, declined=confidence < UNSURE)
        counts.update(sure=is_sure, right=is_sure and sure)
    shares = [("solved", "answerable"), ("right", "sure"), ("covered", "answerable"), ("declined", "unanswerable")]
    text = ", ".join(f"{part} {counts[part] / (counts[whole] or 1):.1%}" for part, whole in shares)
    return f"{text}, nDCG@10 {statistics.mean(map(statistics.mean, ndcg.values())):.3f}"


async def load(data: Path, work: Path, reuse: bool) -> list[Example]:
    examples = []
    for suite in suites(data, work, FITTED):
        if not ((kept := work / f"{suite.name}.signals").exists() and reuse):
            kept.write_bytes(pickle.dumps(await collect(suite)))
        examples += pickle.loads(kept.read_bytes())
    return examples


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--reuse", action="store_true", help="take the signals that the last run gathered")
    options = arguments.parse_args()
    examples = asyncio.run(load(options.data, options.work, options.reuse))
    weights = fit(examples)
    for group in FITTED:
        left_out = _CUT_FROM_MANUALS if group in _CUT_FROM_MANUALS else (group,)
        own, others = (
            [each for each in examples if each.group == group],
            [each for each in examples if each.group not in left_out],
        )
        print(f"{group}, fitted: {figures(own, weights)}\n{group}, left out: {figures(own, fit(others))}", flush=True)
    tables = (
        f"[{model}]\n" + "".join(f"{name} = {value}\n" for name, value in each.items())
        for model, each in weights.items()
    )
    heading = "# Written by `python -m bench.fit`, which keeps [search], [rules] and the names, and fits the rest.\n"
    Path(str(files("rag.retrieve") / "weights.toml")).write_text("\n".join([heading, *tables]), encoding="utf-8")


if __name__ == "__main__":
    main()
