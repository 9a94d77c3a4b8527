"""Fits an adapter that tells a paraphrase from a nearby question: python -m bench.fit_paraphrase small (or large)

It reads bench/saved/training/, and needs `pip install torch transformers`. On one core the small one takes half an
hour, and the large three hours. The entries are model-written and model-labelled. Then see `bench.saved_levels`.
"""

# Only the scripts that fit adapters need torch, so it is no dependency.
# mypy: disable-error-code="import-not-found, misc"

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from bench.lora import Adapted
from bench.saved_answers import Case, read_communities
from rag.routes.late_interaction import Reading, prepared, signals
from rag.routes.paraphrase import JudgeModel

_RANK = 16
_RATES = {JudgeModel.SMALL: [2e-3], JudgeModel.LARGE: [1e-3, 7e-4]}  # one for each epoch
_FURTHER_RATE = 4e-4
_FROZEN = 6  # The lowest sixth of the layers would cost time and add little.
_ENTRIES = 4  # in a batch; each one's messages are other questions to the rest
_ROW = 64  # tokens
_WARM_UP = 40  # batches that the head is first fitted to, so that the adapter learns only what the head cannot
_SCALE = 20  # from cosines to logits
_SWAPPED, _REPEATED = 0.15, 0.2  # the share of entries that are varied in each way
_UNANSWERED = {JudgeModel.SMALL: 1.0, JudgeModel.LARGE: 0.2}  # The FAQ's entries need no answer.


class Comparer(Adapted):
    def __init__(self, name: str) -> None:
        super().__init__(name, _RANK)
        self.model.set_attn_implementation("eager")  # The fused kernel is slower on a CPU.
        for adapter in self.adapters[: len(self.adapters) // _FROZEN]:
            torch.nn.init.zeros_(adapter.requires_grad_(False).down)

    def forward(self, cases: Sequence[Case]) -> tuple[torch.Tensor, torch.Tensor]:
        """For each pair of a message and an entry, the signals and whether the message asks for the entry."""
        asked = [(prepared(text), case) for case in cases for text in (*case.paraphrase, *case.different)]
        questions = [prepared(case.question) for case in cases]
        wholes = [prepared(case.question, case.answer) for case in cases]
        encoded = self._encode([*(text for text, _ in asked), *questions, *wholes])

        def read(texts: Sequence[str]) -> Reading:
            tokens, words = zip(*(encoded[text] for text in texts), strict=True)
            return Reading.of(pad_sequence(tokens, batch_first=True), pad_sequence(words, batch_first=True))

        messages = Reading(*(part[:, None] for part in read([text for text, _ in asked])))
        labels = [own is case and text in map(prepared, own.paraphrase) for text, own in asked for case in cases]
        return signals(messages, read(questions), read(wholes), torch).flatten(0, 1), torch.tensor(labels).float()

    def _encode(self, texts: Sequence[str]) -> dict[str, tuple[torch.Tensor, torch.Tensor]]:
        """Several texts share a row, each blind to the rest (sequence packing). Padding would cost a third more."""
        texts = sorted(dict.fromkeys(texts), key=len, reverse=True)
        tokens = self.tokenizer(texts, return_tensors="pt", padding=True, truncation=True, max_length=_ROW)
        is_token, used = tokens["attention_mask"].bool(), [0] * len(texts)
        sizes = is_token.sum(1).tolist()
        places: list[int] = []
        for size in sizes:
            row = next(row for row, taken in enumerate(used) if taken + size <= _ROW)
            places += range(start := row * _ROW + used[row], start + size)
            used[row] += size
        owners = torch.full((sum(map(bool, used)) * _ROW,), -1)
        owners[places] = is_token.nonzero()[:, 0]
        rows = torch.zeros(len(owners), self.model.config.hidden_size)
        rows[places] = self.model.embeddings(tokens["input_ids"])[is_token]
        mask = torch.where(owners.view(-1, 1, _ROW, 1) == owners.view(-1, 1, 1, _ROW), 0.0, -1e4)
        with torch.autocast("cpu", torch.bfloat16):
            vectors = self.model.encoder(rows.unflatten(0, (-1, _ROW)), mask)[0].flatten(0, 1)[places].float()
        words = self.model.get_input_embeddings()(tokens["input_ids"][is_token])
        return dict(zip(texts, zip(vectors.split(sizes), words.split(sizes), strict=True), strict=True))


def varied(case: Case, model: JudgeModel) -> Case:
    """Staff also save a member's own words, an answer may tell nothing, and a message may be the very question."""
    question, same = case.question, list(case.paraphrase)
    if same and random.random() < _SWAPPED:
        place = random.randrange(len(same))
        question, same[place] = same[place], question
    if random.random() < _REPEATED:
        same.append(random.choice(("{}", "hi all, {}", "quick question: {}", "{} thanks")).format(question))
    return case._replace(
        question=question, paraphrase=same, answer="" if random.random() < _UNANSWERED[model] else case.answer
    )


def read_batches(model: JudgeModel, files: Sequence[Path]) -> list[list[Case]]:
    batches = []
    for community in read_communities(files):
        cases = [varied(case, model) for case in random.sample(community, len(community))]
        batches += [cases[start : start + _ENTRIES] for start in range(0, len(cases), _ENTRIES)]
    return random.sample(batches, len(batches))


def first_head(rows: torch.Tensor, labels: torch.Tensor) -> torch.nn.Linear:
    """A ridge logistic regression."""
    head = torch.nn.Linear(rows.shape[1], 1)
    optimizer = torch.optim.LBFGS(head.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        value = binary_cross_entropy_with_logits(head(rows)[:, 0], labels) + 5 * head.weight.square().sum() / len(rows)
        value.backward()
        return value

    optimizer.step(loss)
    optimizer.zero_grad()
    return head


def main(model: JudgeModel, added: Sequence[Path]) -> None:
    comparer, files = Comparer(model.value).eval(), sorted(Path(__file__).with_name("saved").glob("training/*.jsonl"))
    batches = read_batches(model, files)
    if added:
        comparer.load(model.adapter)
    with torch.no_grad():
        rows, labels = map(torch.cat, zip(*map(comparer, batches[:_WARM_UP]), strict=True))
    mean = rows.mean(0)
    head = comparer.head = first_head((rows - mean) * _SCALE, labels)
    if added:
        fitted = torch.from_numpy(np.load(model.head))
        head.weight.data[0], head.bias.data[0] = fitted[:-1] / _SCALE, fitted[-1] + fitted[:-1] @ mean
        batches = read_batches(model, added)

    def loss(cases: Sequence[Case]) -> torch.Tensor:
        rows, labels = comparer(cases)
        return binary_cross_entropy_with_logits(head((rows - mean) * _SCALE)[:, 0], labels) * len(cases)

    learned = [each for each in comparer.parameters() if each.requires_grad]
    before = [each.detach().clone() for each in learned]
    for rate in [_FURTHER_RATE] if added else _RATES[model]:
        comparer.learn(map(loss, batches), len(batches), rate)
        batches = read_batches(model, files)
    for each, start in zip(learned, before, strict=True) if added else ():
        each.data.lerp_(start, 1 / 2)  # Halfway between two fits is better than either (a model soup).
    comparer.save(model.adapter)
    weights = head.weight[0] * _SCALE
    np.save(model.head, torch.cat([weights, head.bias - weights @ mean]).detach().numpy())


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("model", choices=["small", "large"])
    arguments.add_argument("added", type=Path, nargs="*", help="files from which the present adapter learns further")
    options = arguments.parse_args()
    main(JudgeModel[options.model.upper()], options.added)
