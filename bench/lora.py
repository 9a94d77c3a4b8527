"""Fits a low-rank adapter and a linear head to an embedder, as rag/models/onnx/adapter.py reads them."""

# Only the scripts that fit adapters need torch, so it is no dependency.
# mypy: disable-error-code="import-not-found, misc"

import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, PreTrainedTokenizerFast

_RANK, _BATCH, _RATE, _SMOOTHING = 8, 32, 2e-3, 0.1

Rows = list[tuple[str, set[str]]]  # each text with the classes that it may have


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
    def __init__(self, name: str, classes: int) -> None:
        super().__init__()
        self.tokenizer = PreTrainedTokenizerFast.from_pretrained(name)
        self.model = AutoModel.from_pretrained(name).requires_grad_(False)
        self.adapters: list[LowRank] = []  # in the order in which the layers run
        for place, module in list(self.model.encoder.named_modules()):
            if isinstance(module, torch.nn.Linear):
                self.adapters.append(LowRank(module))
                self.model.encoder.set_submodule(place, self.adapters[-1])
        self.head = torch.nn.Linear(self.model.config.hidden_size, classes)

    def forward(self, texts: list[str]) -> torch.Tensor:
        tokens = self.tokenizer(texts, padding=True, return_tensors="pt")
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


def fit(name: str, classes: Sequence[str], one_pass: Callable[[], Rows], epochs: int) -> Classifier:
    """`one_pass` gives as many rows each time, and may vary them at random."""
    size = len(one_pass())
    random.seed(0)
    torch.manual_seed(0)
    classifier, steps = Classifier(name, len(classes)), epochs * -(-size // _BATCH)
    classifier.train()
    optimizer = torch.optim.AdamW([each for each in classifier.parameters() if each.requires_grad], _RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 60, 1 - step / steps))
    for _ in range(epochs):
        for batch in _batches(one_pass()):
            logs = classifier([text for text, _ in batch])
            is_right = torch.tensor([[each in wanted for each in classes] for _, wanted in batch])
            right = logs.masked_fill(~is_right, -torch.inf).logsumexp(1)
            (-(1 - _SMOOTHING) * right.mean() - _SMOOTHING * logs.mean()).backward()
            torch.nn.utils.clip_grad_norm_(classifier.parameters(), 1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return classifier


def _batches(rows: Rows) -> Iterator[Rows]:
    rows.sort(key=lambda row: len(row[0]) * random.uniform(1, 1.6))  # Like lengths need little padding.
    starts = range(0, len(rows), _BATCH)
    return (rows[start : start + _BATCH] for start in random.sample(starts, len(starts)))
