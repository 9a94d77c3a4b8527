"""Fits the FAQ matcher, and measures each suite with a fit that left it out: python -m bench.fit_faq FOLDER"""

import argparse
import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.faq_suites import FaqSuite, faq_suites, matcher_for, precision_and_coverage
from bench.logistic import Floats, fit_logistic
from rag import Embedder
from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.routes.faq_match import FaqSignals

FITTED = ("faq-covid", "faq-sofmattress", "clinc", "products")
WRONG_COST = 4  # misses
CAUTION = 0.75  # logits beyond breaking even, since other communities' messages will fit less well


@dataclass(frozen=True)
class Sample:
    """The messages of one suite that reach the score, and the verdicts on those that are a phrasing word for word."""

    suite: FaqSuite
    signals: Floats
    is_right: Floats
    exact: list[bool]

    def measure(self, weights: Floats, needed: float) -> str:
        verdicts = [*self.is_right[self.signals @ weights >= needed], *self.exact]
        return precision_and_coverage(int(sum(verdicts)), len(verdicts), self.suite)


async def sample(suite: FaqSuite, embedder: Embedder) -> Sample:
    matcher = await matcher_for(suite, embedder)
    signals, is_right, exact = [], [], []
    for text, wanted in suite.messages:
        if entry := matcher.exact(text):
            exact.append(entry == wanted)
        elif (found := await matcher.nearest(text)) and not found.may_be_near_miss:
            is_right.append(found.entry == wanted)
            signals.append(found.signals)
    return Sample(suite, np.array(signals), np.array(is_right, float), exact)


def fit(samples: Sequence[Sample]) -> tuple[Floats, float]:
    """The weights and the score needed. A large suite counts for little more than a small one."""
    signals, is_right = np.vstack([each.signals for each in samples]), np.hstack([each.is_right for each in samples])
    counts = np.hstack([np.full(len(each.signals), len(each.signals) ** -0.7) for each in samples])
    counts *= np.where(is_right, 1, WRONG_COST) / counts.mean()
    weights = fit_logistic(signals, is_right, counts)
    return weights[:-1].round(1), round(CAUTION - weights[-1], 1)


async def report(folder: Path) -> None:
    embedder, suites = await Models().embedder(PARAPHRASE_EMBEDDER), faq_suites(folder)
    samples = {
        name: {variant: await sample(part, embedder) for variant, part in suites[name].variants().items()}
        for name in FITTED
    }
    for name, variants in samples.items():
        fitted = fit([each for other in FITTED if other != name for each in samples[other].values()])
        for variant, each in variants.items():
            print(f"{name}, {variant}: {each.measure(*fitted)}")
    weights, needed = fit([each for variants in samples.values() for each in variants.values()])
    print(f"WEIGHTS = {FaqSignals(*weights.tolist())}\nNEEDED = {needed}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the suites")
    asyncio.run(report(parser.parse_args().folder))
