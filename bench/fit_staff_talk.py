"""Fits the adapters that tell staff's small talk from answers and news, to the messages in bench/staff/examples/.

It needs `pip install torch transformers`, and under ten minutes on one core for each.
"""

import argparse
import random
import re
from functools import partial
from pathlib import Path

from bench.lora import Rows, fit
from rag.ingest.staff_talk import ADAPTERS, CLASSES
from rag.models.catalog import MULTILINGUAL_EMBEDDER, PARAPHRASE_EMBEDDER
from rag.understand.intent import examples_in

_EXAMPLES = Path(__file__).parent / "staff" / "examples"
_EPOCHS = {PARAPHRASE_EMBEDDER: 5, MULTILINGUAL_EMBEDDER: 3}
_JOINED = 0.3  # of a file's messages are also shown next to a remark


def one_pass(files: list[dict[str, str]]) -> Rows:
    """A remark before or after a message does not change what that is."""
    rows = []
    for examples in files:
        remarks = [text for text, label in examples.items() if label == "smalltalk"]
        rows += [(_varied(text), {label}) for text, label in examples.items()]
        short = [text for text in examples if len(text) < 80]
        for text in random.sample(short, int(_JOINED * len(short))):
            both = random.sample([text, random.choice(remarks or short)], 2)
            rows.append((_varied(random.choice((". ", ", ", "! ")).join(both)), {examples[text]}))
    return rows


def _varied(text: str) -> str:
    """So that neither class is known by its punctuation."""
    chance = random.random()
    if chance < 0.4 and text[-1].isalnum():
        return text[0].upper() + text[1:] + random.choice((".", ".", "!", " :)", " 👍", " 😅"))
    return re.sub(r"[,.'!]", "", text) if chance > 0.85 else text


def main(names: list[str]) -> None:
    for name in names:
        files = {file.stem: examples_in(file.read_text("utf-8")) for file in sorted(_EXAMPLES.glob("*.toml"))}
        if ADAPTERS[name].languages == ("en",):  # What it does not understand, it must keep.
            files |= {stem: dict.fromkeys(files[stem], "knowledge") for stem in files if stem.startswith("other_lang")}
        fit(name, CLASSES, partial(one_pass, list(files.values())), _EPOCHS[name]).save(ADAPTERS[name].file)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--models", nargs="+", choices=ADAPTERS, default=list(ADAPTERS))
    main(arguments.parse_args().models)
