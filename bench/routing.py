"""Measures small talk and FAQ matching: python -m bench.routing FOLDER"""

import argparse
import asyncio
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bench.suites import Row, read_rows
from rag import Embedder
from rag.languages.language import load_language
from rag.languages.small_talk import SmallTalk
from rag.models.catalog import DEFAULT_RERANKER, PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.routes.faq_match import FaqMatcher
from rag.settings.sections import FaqSettings

NO_MATCH_SHARE = 0.6
# Tune on one half and confirm on the other.
PARTS = {"all": slice(None), "even rows": slice(0, None, 2), "odd rows": slice(1, None, 2)}


def share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else "n/a"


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


async def measure_faq(phrasings: Mapping[str, Sequence[str]], messages: Sequence[Row], embedder: Embedder) -> str:
    reranker = await Models().reranker(DEFAULT_RERANKER)
    matcher = await FaqMatcher.build(phrasings, embedder, load_language("en"), FaqSettings().threshold)
    right = confused = stray = 0
    seconds = []
    for message in messages:
        start = time.perf_counter()
        entry = await matcher.match(message["text"], reranker)
        seconds.append(time.perf_counter() - start)
        if entry == message["faq"]:
            right += entry is not None
        elif entry is not None:
            confused += message["faq"] in phrasings
            stray += message["faq"] not in phrasings
    in_scope = sum(message["faq"] in phrasings for message in messages)
    weight = NO_MATCH_SHARE / (1 - NO_MATCH_SHARE) * in_scope / max(1, len(messages) - in_scope)
    matched = right + confused + stray
    return (
        f"precision {share(right, matched)} ({right} of {matched}), "
        f"{share(right, right + confused + stray * weight)} at {NO_MATCH_SHARE:.0%} no-match, "
        f"coverage {share(right, in_scope)}, {timing(seconds)}"
    )


async def report(folder: Path, embedder_name: str) -> None:
    for part, rows in PARTS.items():
        print(f"smalltalk, {part}: {measure_small_talk(read_rows(folder / 'smalltalk', 'messages')[rows])}")
    embedder = await Models().embedder(embedder_name)
    for suite in sorted(folder.glob("faq-*")):
        phrasings = {entry["id"]: entry["questions"] for entry in read_rows(suite, "faq")}
        messages = read_rows(suite, "messages")
        for part, rows in PARTS.items():
            print(f"{suite.name}, {part}: {await measure_faq(phrasings, messages[rows], embedder)}")
        stresses = {
            "half of the entries": dict(list(phrasings.items())[::2]),
            "two phrasings an entry": {entry: texts[:2] for entry, texts in phrasings.items()},
        }
        for stress, fewer in stresses.items():
            if fewer != phrasings:
                print(f"{suite.name}, {stress}: {await measure_faq(fewer, messages, embedder)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the suites")
    parser.add_argument("--embedder", default=PARAPHRASE_EMBEDDER)
    arguments = parser.parse_args()
    asyncio.run(report(arguments.folder, arguments.embedder))
