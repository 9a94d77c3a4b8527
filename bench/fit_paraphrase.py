"""Fits the adapter that tells a paraphrase from a nearby question: python -m bench.fit_paraphrase

It reads bench/saved/training/, needs `pip install torch transformers`, and takes about ten minutes on one core.
Those entries are model-written and model-labelled. Run `bench.fit_saved` afterwards, for the weights on top.
"""

# Only the scripts that fit adapters need torch, so it is no dependency.
# mypy: disable-error-code="import-not-found, misc"

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from bench.lora import Adapted
from bench.saved_answers import Case, read_cases
from rag.models.catalog import PARAPHRASE_JUDGE
from rag.routes.late_interaction import Reading, prepared, signals
from rag.routes.paraphrase import ADAPTER, HEAD

_RATE = 1e-3
_FROZEN = 12  # linear layers: those of the two lowest blocks, which would cost time and add little
_ENTRIES = 4  # in a batch; each one's messages are other questions to the rest
_TEXTS = 10  # that are encoded at once, of like length
_WARM_UP = 40  # batches that the head is first fitted to, so that the adapter learns only what the head cannot
_SCALE = 20  # from cosines to logits
_SWAPPED, _UNANSWERED, _REPEATED = 0.15, 0.2, 0.2  # the share of entries that are varied in each way


class Comparer(Adapted):
    def __init__(self) -> None:
        super().__init__(PARAPHRASE_JUDGE)
        for adapter in self.adapters[:_FROZEN]:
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
        ordered, encoded = sorted(dict.fromkeys(texts), key=len), {}
        for start in range(0, len(ordered), _TEXTS):
            vectors, ids = self.encode(some := ordered[start : start + _TEXTS])
            words = self.model.get_input_embeddings()(ids)
            for text, size, own, plain in zip(some, vectors.any(2).sum(1), vectors, words, strict=True):
                encoded[text] = own[:size], plain[:size]
        return encoded


def varied(case: Case) -> Case:
    """Staff also save a member's own words, an answer may tell nothing, and a message may be the very question."""
    question, same = case.question, list(case.paraphrase)
    if random.random() < _SWAPPED:
        place = random.randrange(len(same))
        question, same[place] = same[place], question
    if random.random() < _REPEATED:
        same.append(random.choice(("{}", "hi all, {}", "quick question: {}", "{} thanks")).format(question))
    return case._replace(
        question=question, paraphrase=same, answer="" if random.random() < _UNANSWERED else case.answer
    )


def read_batches() -> list[list[Case]]:
    communities, batches = defaultdict(list), []
    for file in sorted(Path(__file__).with_name("saved").glob("training/*.jsonl")):
        for case in read_cases(file):
            communities[case.community].append(varied(case))
    for cases in communities.values():
        random.shuffle(cases)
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


def main() -> None:
    comparer, batches = Comparer().eval(), read_batches()
    with torch.no_grad():
        rows, labels = map(torch.cat, zip(*map(comparer, batches[:_WARM_UP]), strict=True))
    mean = rows.mean(0)
    head = comparer.head = first_head((rows - mean) * _SCALE, labels)

    def loss(cases: Sequence[Case]) -> torch.Tensor:
        rows, labels = comparer(cases)
        return binary_cross_entropy_with_logits(head((rows - mean) * _SCALE)[:, 0], labels) * len(cases)

    comparer.learn(map(loss, batches), len(batches), _RATE)
    comparer.save(ADAPTER)
    weights = head.weight[0] * _SCALE
    np.save(HEAD, torch.cat([weights, head.bias - weights @ mean]).detach().numpy())


if __name__ == "__main__":
    main()
