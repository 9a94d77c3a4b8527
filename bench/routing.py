"""Measures small talk and FAQ matching: python -m bench.routing FOLDER"""

import argparse
import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.faq_suites import FaqSuite, faq_suites, matcher_for, precision_and_coverage, share
from bench.suites import Row, read_rows
from rag import Embedder
from rag.languages.language import load_language
from rag.languages.small_talk import SmallTalk
from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.routes.paraphrase import JudgeModel, load_judge

# Tune on one half and confirm on the other.
PARTS = {"all": slice(None), "even rows": slice(0, None, 2), "odd rows": slice(1, None, 2)}


def timing(seconds: Sequence[float]) -> str:
    median, slow = np.percentile(seconds, [50, 99]) * 1000
    return f"median {median:.2f} ms, p99 {slow:.2f} ms"


def measure_small_talk(messages: Sequence[Row]) -> str:
    small_talk = SmallTalk([load_language("en"), load_language("common")])
    found = swallowed = 0
    seconds = []
    for message in messages:
        start = time.perf_counter()
        kind = small_talk.classify(message["text"])
        seconds.append(time.perf_counter() - start)
        found += kind is not None and kind.value == message["label"]
        swallowed += kind is not None and message["label"] == "other"
    others = sum(message["label"] == "other" for message in messages)
    return f"found {share(found, len(messages) - others)}, swallowed {swallowed} of {others}, {timing(seconds)}"


async def measure_faq(suites: Sequence[FaqSuite], embedder: Embedder) -> str:
    judge = load_judge(JudgeModel.SMALL) if embedder.name == PARAPHRASE_EMBEDDER else None
    right = matched = 0
    seconds = []
    for suite in suites:
        matcher = await matcher_for(suite, embedder)
        for text, wanted in suite.messages:
            start = time.perf_counter()
            entry = await matcher.match(text, judge)
            seconds.append(time.perf_counter() - start)
            matched += entry is not None
            right += entry is not None and entry == wanted
    return f"{precision_and_coverage(right, matched, *suites)}, {timing(seconds)}"


async def report(folder: Path, embedder_name: str) -> None:
    for part, rows in PARTS.items():
        print(f"smalltalk, {part}: {measure_small_talk(read_rows(folder / 'smalltalk', 'messages')[rows])}")
    embedder = await Models().embedder(embedder_name)
    for name, suite in faq_suites(folder).items():
        for variant, each in suite.variants().items():
            print(f"{name}, {variant}: {await measure_faq([each], embedder)}")
        print(f"{name}, random halves: {await measure_faq(suite.random_halves(), embedder)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the suites")
    parser.add_argument("--embedder", default=PARAPHRASE_EMBEDDER)
    arguments = parser.parse_args()
    asyncio.run(report(arguments.folder, arguments.embedder))
