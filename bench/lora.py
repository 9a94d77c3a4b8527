"""Fits a low-rank adapter to an embedder, with or without a linear head, as rag/models/onnx/adapter.py reads them."""

# Only the scripts that fit adapters need torch, so it is no dependency.
# mypy: disable-error-code="import-not-found, misc"

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from transformers import AutoModel, PreTrainedTokenizerFast

_BATCH, _RATE, _SMOOTHING = 32, 2e-3, 0.1

Rows = list[tuple[str, set[str]]]  # each text with the classes that it may have
Row = TypeVar("Row", bound=tuple[Any, ...])


class LowRank(torch.nn.Module):
    """A frozen linear layer, plus a product of two thin matrices (LoRA)."""

    def __init__(self, frozen: torch.nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen.bfloat16()
        self.down = torch.nn.Parameter(torch.randn(frozen.in_features, rank) / frozen.in_features**0.5)
        self.up = torch.nn.Parameter(torch.zeros(rank, frozen.out_features))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.frozen(values) + values @ self.down @ self.up


class Adapted(torch.nn.Module):
    """A frozen encoder with an adapter on each linear layer."""

    def __init__(self, name: str, rank: int = 8) -> None:
        super().__init__()
        random.seed(0)
        torch.manual_seed(0)
        self.tokenizer = PreTrainedTokenizerFast.from_pretrained(name)
        self.model = AutoModel.from_pretrained(name, dtype=torch.float32).requires_grad_(False)
        self.adapters: list[LowRank] = []  # in the order in which the layers run
        for place, module in list(self.model.encoder.named_modules()):
            if isinstance(module, torch.nn.Linear):
                self.adapters.append(LowRank(module, rank))
                self.model.encoder.set_submodule(place, self.adapters[-1])

    def encode(self, texts: Sequence[str], longest: int = 512) -> tuple[torch.Tensor, torch.Tensor]:
        """Each token's vector and its id. Padding has zeros for both."""
        # Few shapes, since torch compiles its kernels for each.
        options = {"padding": True, "pad_to_multiple_of": 4, "truncation": True, "max_length": longest}
        tokens = self.tokenizer(list(texts), return_tensors="pt", **options)
        with torch.autocast("cpu", torch.bfloat16):
            vectors = self.model(**tokens).last_hidden_state
        mask = tokens["attention_mask"]
        return vectors.float() * mask.unsqueeze(-1), tokens["input_ids"] * mask

    def learn(self, losses: Iterable[torch.Tensor], steps: int, rate: float = _RATE) -> None:
        """Takes a step for each of about `steps` losses, which are computed as they are asked for."""
        optimizer = torch.optim.AdamW([each for each in self.parameters() if each.requires_grad], rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda at: min((at + 1) / 60, max(0, 1 - at / steps)))
        for loss in losses:
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.parameters(), 1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()

    def arrays(self) -> dict[str, torch.Tensor]:
        layers = enumerate(self.adapters)
        return {f"{name}{number}": getattr(layer, name) for number, layer in layers for name in ("down", "up")}

    def load(self, path: Path) -> None:
        with np.load(path) as stored:
            for name, each in self.arrays().items():
                each.data.copy_(torch.from_numpy(stored[name]))

    def save(self, path: Path) -> None:
        halves: dict[str, Any] = {name: each.detach().half().numpy() for name, each in self.arrays().items()}
        np.savez_compressed(path, **halves)


class Classifier(Adapted):
    def __init__(self, name: str, classes: int) -> None:
        super().__init__(name)
        self.head = torch.nn.Linear(self.model.config.hidden_size, classes)

    def forward(self, texts: list[str]) -> torch.Tensor:
        vectors, _ = self.encode(texts)
        return self.head(vectors.sum(1) / vectors.any(2).sum(1, keepdim=True)).log_softmax(1)

    def arrays(self) -> dict[str, torch.Tensor]:
        return {"head": self.head.weight.T, "bias": self.head.bias} | super().arrays()


def fit(name: str, classes: Sequence[str], one_pass: Callable[[], Rows], epochs: int) -> Classifier:
    """`one_pass` gives as many rows each time, and may vary them at random."""

    def loss(batch: Rows) -> torch.Tensor:
        logs = classifier([text for text, _ in batch])
        is_right = torch.tensor([[each in wanted for each in classes] for _, wanted in batch])
        right = logs.masked_fill(~is_right, -torch.inf).logsumexp(1)
        return -(1 - _SMOOTHING) * right.mean() - _SMOOTHING * logs.mean()

    steps = epochs * -(-len(one_pass()) // _BATCH)
    classifier = Classifier(name, len(classes))
    classifier.train()
    classifier.learn((loss(batch) for _ in range(epochs) for batch in batches(one_pass())), steps)
    return classifier


def batches(rows: list[Row], size: int = _BATCH) -> Iterator[list[Row]]:
    """In random order. Each row starts with its text."""
    rows.sort(key=lambda row: len(row[0]) * random.uniform(1, 1.6))  # Like lengths need little padding.
    starts = range(0, len(rows), size)
    return (rows[start : start + size] for start in random.sample(starts, len(starts)))
