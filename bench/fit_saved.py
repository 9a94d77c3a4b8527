"""Fits the weights that tell a paraphrase of a saved question from another question: python -m bench.fit_saved

It reads the sets in bench/saved, but for held_out.jsonl and those that the adapter learned from, and measures each
community with a fit that left it out.
No documents compete here; `bench.saved_answers` measures the whole path.
"""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.logistic import Floats, fit_logistic
from bench.saved_answers import Case, read_cases
from rag import SavedAnswer
from rag.languages.language import load_language
from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.routes import saved_match
from rag.routes.paraphrase import load_judge
from rag.routes.rewording import Pair, Verdict
from rag.routes.saved_answers import SavedAnswerMatcher
from rag.settings.sections import FaqSettings

FOLDS = 5
LEVELS = (-1.0, -0.5, 0.0, 0.9, 1.5, 2.5)
LONG = 14  # words
STRAYS = "long messages from other communities"
SHELVES = ("all saved", "5 saved", "1 saved", "its own not saved")


@dataclass
class Example:
    pair: Pair
    signals: saved_match.SavedSignals
    is_right: bool
    score: float = 0  # by a fit that left its community out


@dataclass(frozen=True)
class Message:
    source: str
    is_paraphrase: bool
    examples: Sequence[Example]
    candidates: Mapping[str, Sequence[Example]]  # by shelf


async def read_community(cases: Sequence[Case], source: str, strays: Sequence[str]) -> list[Message]:
    """`strays` are messages from other communities."""
    embedder, judge = await Models().embedder(PARAPHRASE_EMBEDDER), load_judge()
    saved = [SavedAnswer("", case.question, case.answer) for case in cases]
    shelf = await SavedAnswerMatcher().shelf(saved, embedder, load_language("en"), FaqSettings().threshold)

    async def read(text: str, source: str, own: int = 0, is_paraphrase: bool = False) -> Message:
        [asked, *_], rows = await shelf.readings(text), [*range(own, len(cases)), *range(own)]
        nearest = [await shelf.nearest(asked, among) for among in (rows, rows[:5], rows[:1], rows[1:])]
        examples = {
            row: Example(pair, await saved_match.signals(pair, saved[row], judge), is_paraphrase and row == own)
            for row, pair in {row: pair for pairs in nearest for row, pair in pairs.items()}.items()
        }
        candidates = {name: [examples[row] for row in pairs] for name, pairs in zip(SHELVES, nearest, strict=True)}
        return Message(source, is_paraphrase, list(examples.values()), candidates)

    return [
        await read(text, source, own, text in case.paraphrase)
        for own, case in enumerate(cases)
        for text in (*case.paraphrase, *case.different)
    ] + [await read(text, STRAYS) for text in strays]


def fit(examples: Sequence[Example]) -> Floats:
    return fit_logistic(np.array([each.signals for each in examples]), np.array([each.is_right for each in examples]))


def cross_validate(communities: Sequence[Sequence[Message]]) -> Floats:
    """Scores every example by a fit that left its community out, and returns the fit to all."""
    folds = [
        [each for messages in communities[fold::FOLDS] for message in messages for each in message.examples]
        for fold in range(FOLDS)
    ]
    for left_out in folds:
        weights = fit([each for fold in folds if fold is not left_out for each in fold])
        for each in left_out:
            each.score = float(np.dot(each.signals, weights[:-1]) + weights[-1])
    return fit([each for fold in folds for each in fold])


def measure(messages: Sequence[Message], shelf: str = SHELVES[0], level: float | None = None) -> str:
    """What is shown by the verdicts in use, or else from a `level` of the score."""
    found, wrong, misled = [], [], []
    for message in messages:
        judged = [
            (
                saved_match.verdict(each.pair, each.score) if level is None else each.score >= level,
                each.score,
                each.is_right,
            )
            for each in message.candidates[shelf]
        ]
        verdict, _, is_right = max(judged, default=(Verdict.DIFFERENT, 0, False))
        shown = np.array([verdict >= Verdict.LIKELY, verdict >= Verdict.SURE])
        if message.is_paraphrase:
            found.append(shown & is_right)
            misled.append(shown & (not is_right))
        else:
            wrong.append(shown)
    counts = {"found": found, "for a different question": wrong, "another for a paraphrase": misled}
    form = "{} {:.1%} ({:.1%} sure)" if level is None else "{} {:.1%}"
    return ", ".join(form.format(label, *np.mean(shown, axis=0)) for label, shown in counts.items() if shown)


def report(messages: Sequence[Message]) -> None:
    own = [message for message in messages if message.source != STRAYS]
    for level in LEVELS:
        print(f"from a score of {level}: {measure(own, level=level)}")
    for shelf in SHELVES:
        print(f"{shelf}: {measure(own, shelf)}")
    for source in sorted({message.source for message in messages}):
        print(f"{source}: {measure([message for message in messages if message.source == source])}")


async def read_communities() -> list[list[Message]]:
    cases = defaultdict(list)
    for file in sorted(Path(__file__).with_name("saved").glob("*.jsonl")):
        for case in read_cases(file) if file.stem != "held_out" else ():
            cases[file.stem, case.community].append(case)
    communities = list(cases.values())

    def strays(place: int) -> list[str]:
        """Long messages, from the same fold. Without them, the fit takes any story for a paraphrase."""
        others = [
            case for each in communities[place % FOLDS :: FOLDS] if each is not communities[place] for case in each
        ]
        return [text for case in others for text in case.different if len(text.split()) >= LONG]

    return [await read_community(cases[key], key[0], strays(place)) for place, key in enumerate(cases)]


if __name__ == "__main__":
    everyone = asyncio.run(read_communities())
    *weights, bias = cross_validate(everyone).round(2).tolist()
    report([message for messages in everyone for message in messages])
    print(f"WEIGHTS = {saved_match.SavedSignals(*weights)}\nBIAS = {bias}")
