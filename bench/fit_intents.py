"""Fits the adapter with which the paraphrase embedder tells what an English chat message is for.

It needs `pip install torch transformers`, and a few minutes on one core. With --leave-out it fits without the named
files of bench/messages/, and prints how it judges them instead of saving the adapter.
"""

# Only this script needs torch, so it is no dependency.
# mypy: disable-error-code="import-not-found, misc"

import argparse
import asyncio
import json
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.text import words
from rag.understand.intent import ADAPTER, CLASSES, Intent, Judge, examples_in, prepared, shipped_examples

_MESSAGES = Path(__file__).parent / "messages"
_RANK, _EPOCHS, _BATCH, _RATE, _SMOOTHING = 8, 4, 32, 2e-3, 0.1
_LABELS: dict[str, set[str]] = {
    "follow-up": {Intent.QUESTION},
    "chatter": {Intent.CHATTER, Intent.ADVICE, Intent.SOLVED},
}

Examples = dict[str, set[str]]  # each with the intents that it may have


class LowRank(torch.nn.Module):
    """A frozen linear layer, plus a product of two thin matrices (LoRA)."""

    def __init__(self, frozen: torch.nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen.bfloat16()
        self.down = torch.nn.Parameter(torch.randn(frozen.in_features, _RANK) / frozen.in_features**0.5)
        self.up = torch.nn.Parameter(torch.zeros(_RANK, frozen.out_features))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.frozen(values) + values @ self.down @ self.up


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(PARAPHRASE_EMBEDDER)
        self.model = AutoModel.from_pretrained(PARAPHRASE_EMBEDDER).requires_grad_(False)
        self.adapters: list[LowRank] = []  # in the order in which the layers run
        for name, module in list(self.model.encoder.named_modules()):
            if isinstance(module, torch.nn.Linear):
                self.adapters.append(LowRank(module))
                self.model.encoder.set_submodule(name, self.adapters[-1])
        self.head = torch.nn.Linear(self.model.config.hidden_size, len(CLASSES))

    def forward(self, texts: list[str]) -> torch.Tensor:
        tokens = self.tokenizer([prepared(text) for text in texts], padding=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16):
            vectors = self.model(**tokens).last_hidden_state
        mask = tokens["attention_mask"].unsqueeze(-1)
        return self.head((vectors.float() * mask).sum(1) / mask.sum(1)).log_softmax(1)

    def save(self, path: Path) -> None:
        arrays = {"head": self.head.weight.T, "bias": self.head.bias}
        for number, adapter in enumerate(self.adapters):
            arrays |= {f"down{number}": adapter.down, f"up{number}": adapter.up}
        halves: dict[str, Any] = {name: each.detach().half().numpy() for name, each in arrays.items()}
        np.savez_compressed(path, **halves)


def read(file: Path) -> Examples:
    if file.suffix == ".toml":
        return {text: {intent} for text, intent in examples_in(file.read_text("utf-8")).items()}
    rows = map(json.loads, file.read_text("utf-8").splitlines())
    return {row["text"]: _LABELS[row["label"]] for row in rows if words(row["text"])}  # The bot judges no mere emoji.


def batches(examples: Examples) -> Iterator[list[tuple[str, set[str]]]]:
    """One pass, with some messages varied in ways that keep their intent."""
    fillers = [text for text, intents in examples.items() if intents == {Intent.CHATTER} and len(text) < 16]

    def varied(text: str) -> str:
        chance, at = random.random(), random.randrange(len(text))
        if chance < 0.12:
            return random.choice(fillers) + random.choice((", ", " ", ". ")) + text
        if chance < 0.24 and len(text) > 20:
            return re.sub(r"[?,.']", "", text)
        return text[:at] + text[at + 1 :] if chance < 0.32 and len(text) > 20 else text

    rows = [(varied(text), intents) for text, intents in examples.items()]
    rows.sort(key=lambda row: len(row[0]) * random.uniform(1, 1.6))  # Like lengths need little padding.
    starts = range(0, len(rows), _BATCH)
    return (rows[start : start + _BATCH] for start in random.sample(starts, len(starts)))


def fit(examples: Examples) -> Classifier:
    random.seed(0)
    torch.manual_seed(0)
    classifier, steps = Classifier(), _EPOCHS * -(-len(examples) // _BATCH)
    classifier.train()
    optimizer = torch.optim.AdamW([each for each in classifier.parameters() if each.requires_grad], _RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 60, 1 - step / steps))
    for _ in range(_EPOCHS):
        for batch in batches(examples):
            logs = classifier([text for text, _ in batch])
            is_right = torch.tensor([[each in intents for each in CLASSES] for _, intents in batch])
            right = logs.masked_fill(~is_right, -torch.inf).logsumexp(1)
            (-(1 - _SMOOTHING) * right.mean() - _SMOOTHING * logs.mean()).backward()
            torch.nn.utils.clip_grad_norm_(classifier.parameters(), 1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return classifier


async def report(adapter: Path, left_out: dict[str, Examples]) -> None:
    """Judges as the bot does: on the converted model, together with the shipped examples."""
    judge = await Judge.load(await Models().embedder(PARAPHRASE_EMBEDDER), "en", adapter)
    for name, examples in left_out.items():
        print(name)
        pairs = [((await judge(text)).best(), wanted) for text, wanted in examples.items()]
        pairs = [(got, {Intent.QUESTION} if "foreign" in wanted else wanted) for got, wanted in pairs]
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
