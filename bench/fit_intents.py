"""Fits the adapter with which the paraphrase embedder tells what an English chat message is for.

It needs `pip install torch transformers`, and a few minutes on one core. With --leave-out it fits without the named
files of bench/messages/, and prints how it judges them instead of saving the adapter.
"""

import argparse
import asyncio
import json
import random
import re
import tempfile
from functools import partial
from pathlib import Path

from bench import lora
from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.text import words
from rag.understand.intent import (
    ADAPTER,
    CLASSES,
    MENTION,
    SETBACK,
    Intent,
    Judge,
    examples_in,
    prepared,
    shipped_examples,
)

_MESSAGES = Path(__file__).parent / "messages"
_EPOCHS = 4
_LABELS: dict[str, set[str]] = {
    "follow-up": {Intent.QUESTION, SETBACK},
    "chatter": {Intent.CHATTER, Intent.ADVICE, Intent.SOLVED},
}

Examples = dict[str, set[str]]  # each with the intents that it may have


def read(file: Path) -> Examples:
    if file.suffix == ".toml":
        found = examples_in(file.read_text("utf-8"))
        # A file that lists no setbacks has them among its questions.
        either = {} if SETBACK in found.values() else {Intent.QUESTION.value: _LABELS["follow-up"]}
        return {text: either.get(intent, {intent}) for text, intent in found.items()}
    rows = map(json.loads, file.read_text("utf-8").splitlines())
    return {row["text"]: _LABELS[row["label"]] for row in rows if words(row["text"])}  # The bot judges no mere emoji.


def one_pass(examples: Examples) -> lora.Rows:
    """With some messages varied in ways that keep their intent."""
    fillers = [text for text, intents in examples.items() if intents == {Intent.CHATTER} and len(text) < 16]

    def varied(text: str) -> str:
        chance, at = random.random(), random.randrange(len(text))
        if chance < 0.12:
            return random.choice(fillers) + random.choice((", ", " ", ". ")) + text
        if chance < 0.24 and len(text) > 20:
            return re.sub(r"[?,.']", "", text)
        return text[:at] + text[at + 1 :] if chance < 0.32 and len(text) > 20 else text

    def addressed(text: str, intents: set[str]) -> tuple[str, set[str]]:
        if random.random() > 0.2:
            return varied(text), intents
        form = random.choice(("{bot} {text}",) * 4 + ("{text} {bot}", "hey {bot} {text}"))
        is_remark = Intent.CHATTER in intents
        return form.format(bot=MENTION, text=varied(text)), intents | ({"gossip"} if is_remark else set())

    rows = [(text, intents) if MENTION in text else addressed(text, intents) for text, intents in examples.items()]
    return [(prepared(text), intents) for text, intents in rows]


def fit(examples: Examples) -> lora.Classifier:
    return lora.fit(PARAPHRASE_EMBEDDER, CLASSES, partial(one_pass, examples), _EPOCHS)


async def report(adapter: Path, left_out: dict[str, Examples]) -> None:
    """Judges as the bot does: on the converted model, together with the shipped examples."""
    judge = await Judge.load(await Models().embedder(PARAPHRASE_EMBEDDER), "en", adapter)
    for name, examples in left_out.items():
        print(name)
        pairs = [((await judge(text)).best(), wanted) for text, wanted in examples.items()]
        pairs = [(got, {Intent.QUESTION} if wanted & {"foreign", SETBACK} else wanted) for got, wanted in pairs]
        for intent in (Intent.QUESTION, Intent.SOLVED, Intent.PERSON):
            found = [got is intent for got, wanted in pairs if wanted == {intent}]
            wrong = [got is intent for got, wanted in pairs if intent not in wanted]
            print(f"  {intent}: found {sum(found)} of {len(found)}, and {sum(wrong)} of {len(wrong)} others")


def main(leave_out: list[str]) -> None:
    files = {file.stem: read(file) for file in sorted(_MESSAGES.glob("*/*.*"))}
    if unknown := set(leave_out) - files.keys():
        raise SystemExit(f"There is no file named {min(unknown)}. Choose from: {', '.join(files)}.")
    examples = {text: each for name in files if name not in leave_out for text, each in files[name].items()}
    examples |= {text: {intent} for text, intent in shipped_examples("en").items()}
    if not leave_out:
        fit(examples).save(ADAPTER)
        return
    unseen = {name: {text: each for text, each in files[name].items() if text not in examples} for name in leave_out}
    with tempfile.TemporaryDirectory() as folder:
        fit(examples).save(adapter := Path(folder) / ADAPTER.name)
        asyncio.run(report(adapter, unseen))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--leave-out", nargs="+", default=[], metavar="NAME", help="such as: shop crypto third")
    main(**vars(arguments.parse_args()))
