"""Fits the matrix that carries the multilingual embedder's vectors into the default embedder's space."""

import asyncio
import random
from pathlib import Path

import numpy as np

from bench.suites import read_rows
from bench.workspace import MTRAG, parser, suites
from rag.models.bridge import MATRIX
from rag.models.catalog import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER
from rag.models.registry import Models
from rag.normalizing import unit
from rag.text import markdown, read_text
from rag.text.strings import sentences

_EACH = 1500  # texts from each corpus
_RIDGE = 1.0


def texts(data: Path, work: Path) -> list[str]:
    """English sentences and questions on many subjects. No suite that the bridge is measured on is among them."""
    corpora = [[row["text"] for row in read_rows(data / name, "corpus")] for name in (*MTRAG, "techqa", "watsonx")]
    trees = (Path(suite.settings.sources[0].path or "") for suite in suites(data, work, ["members"]))
    corpora += [[read_text(page) for page in sorted(tree.rglob("*.md*"))] for tree in trees]
    corpora.append([row["text"] for row in read_rows(data / "smalltalk", "messages")])
    corpora.append([row["question"] for name in (*MTRAG, "techqa") for row in read_rows(data / name, "questions")])
    chance, chosen = random.Random(0), []
    for corpus in corpora:
        pages = chance.sample(corpus, min(len(corpus), _EACH))
        lines = {each for page in pages for line in markdown.prose(page).splitlines() for each in sentences(line)}
        short = sorted(line for line in lines if 15 < len(line) < 200)
        chosen += chance.sample(short, min(len(short), _EACH))
    return chosen


async def main() -> None:
    options, models = parser(__doc__).parse_args(), Models()
    said = texts(options.data, options.work)
    source = await (await models.embedder(MULTILINGUAL_EMBEDDER)).embed_queries(said)
    target = await (await models.embedder(DEFAULT_EMBEDDER)).embed_queries(said)
    is_aside = np.arange(len(said)) % 20 == 0
    given, wanted = source[~is_aside], target[~is_aside]
    matrix = np.linalg.solve(given.T @ given + _RIDGE * np.eye(given.shape[1]), given.T @ wanted)
    cosine = (unit(source[is_aside] @ matrix) * target[is_aside]).sum(axis=1).mean()
    print(f"Fitted on {len(given)} texts. On others, a carried vector has a cosine of {cosine:.3f} with the true one.")
    np.save(MATRIX, matrix.astype(np.float16))


if __name__ == "__main__":
    asyncio.run(main())
