"""Turns a published BERT, RoBERTa or MPNet checkpoint into the files that `rag.models.onnx.local` runs."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from rag.errors import DocentError
from rag.models import catalog
from rag.models.onnx.adapter import read_adapter
from rag.models.onnx.checkpoint import WEIGHTS, Weights, read_json
from rag.models.onnx.graph import Head, build_graph, classifier_keys, first_position
from rag.models.onnx.model_cache import GRAPH, SENTENCEPIECE, TOKENIZER, WORDS, Manifest, ModelKind

_MATRICES = "matrices.bin"
_WORD_TABLE = "embeddings.word_embeddings.weight"
_ROWS_AT_ONCE = 8192
_POOLINGS: dict[str, Head] = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}


def convert(name: str, role: ModelKind, source: Path, target: Path, adapter: Path | None = None) -> None:
    """Write the converted form of the model in `source` into the empty folder `target`."""
    try:
        _convert(name, role, source, target, adapter)
    except _Unsupported as problem:
        example = catalog.DEFAULT_EMBEDDER if role == "embedder" else catalog.DEFAULT_RERANKER
        raise DocentError(f"Cannot use {name} as the {role}: {problem}. Choose a model like {example}.") from None
    except (KeyError, TypeError, ValueError) as error:
        raise DocentError(
            f"The files of {name} are damaged or incomplete ({error!r}). Delete {source} and fetch the model again."
        ) from error


class _Unsupported(Exception):
    """Why a model cannot be converted."""


def _convert(name: str, role: ModelKind, source: Path, target: Path, adapter: Path | None) -> None:
    for file in ("config.json", WEIGHTS, TOKENIZER):
        if not (source / file).is_file():
            raise _Unsupported(f"it has no {file}")
    config = read_json(source / "config.json")
    _check_architecture(config)
    weights = Weights(source)
    head = _pooling(source) if role == "embedder" else _scoring(config, weights)
    (matrices := target / _MATRICES).unlink(missing_ok=True)  # A killed process may have left part of it.
    graph = build_graph(config, weights, head, matrices, read_adapter(adapter) if adapter else {})
    (target / GRAPH).write_bytes(graph.SerializeToString())
    _write_words(weights, target / WORDS)
    tokenizer = SENTENCEPIECE if (source / SENTENCEPIECE).is_file() else TOKENIZER
    shutil.copyfile(source / tokenizer, target / tokenizer)

    positions = config["max_position_embeddings"] - first_position(config)
    window = read_json(source / "sentence_bert_config.json").get("max_seq_length") or positions
    Manifest(config["hidden_size"], min(window, positions), *_prefixes(name, source)).write(target)


def _check_architecture(config: dict[str, Any]) -> None:
    if config.get("model_type") not in ("bert", "roberta", "xlm-roberta", "mpnet"):
        kind = config.get("model_type")
        raise _Unsupported(f"its architecture is {kind}, and only BERT, RoBERTa and MPNet run locally")
    for key, supported in (("hidden_act", "gelu"), ("position_embedding_type", "absolute")):
        if config.get(key, supported) != supported:
            raise _Unsupported(f"its {key} is {config[key]}, not {supported}")


def _pooling(source: Path) -> Head:
    modes = ["mean"]
    for module in read_json(source / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            settings = read_json(source / module["path"] / "config.json")
            flags = [key for key, value in settings.items() if key.startswith("pooling_mode_") and value]
            modes = [flag.removeprefix("pooling_mode_") for flag in flags] or [settings["pooling_mode"]]
        elif kind not in ("Transformer", "Normalize"):
            raise _Unsupported(f"it has a {kind} module")
    if len(modes) != 1 or modes[0] not in _POOLINGS:
        raise _Unsupported(f"its pooling is {modes}, not mean or CLS")
    return _POOLINGS[modes[0]]


def _scoring(config: dict[str, Any], weights: Weights) -> Head:
    output = f"{classifier_keys(config)[1]}.weight"
    if output not in weights or weights.shape(output)[0] != 1:
        raise _Unsupported("it is not a cross-encoder with one score")
    return "score"


def _prefixes(name: str, source: Path) -> tuple[str, str]:
    prompts = read_json(source / "config_sentence_transformers.json").get("prompts") or {}
    query, passage = catalog.undeclared_prefixes(name)
    return prompts.get("query") or query, prompts.get("document") or prompts.get("passage") or passage


def _write_words(weights: Weights, file: Path) -> None:
    # In pieces, because a multilingual table alone is 384 MB.
    with file.open("wb") as stream:
        for start in range(0, weights.shape(_WORD_TABLE)[0], _ROWS_AT_ONCE):
            stream.write(weights.read(_WORD_TABLE, start, _ROWS_AT_ONCE).astype(np.float16).tobytes())
