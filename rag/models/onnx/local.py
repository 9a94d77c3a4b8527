"""The local embedder and reranker: int8 BERT models on ONNX Runtime.

Some embedders crowd every vector around one direction, so that unrelated texts have a cosine of 0.5 or more.
Removing that direction (centring) lets one set of thresholds serve every model.
"""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import onnxruntime
from cachetools import LRUCache
from numpy.typing import NDArray

from rag.errors import DocentError
from rag.models.onnx.adapter import adapted_graph
from rag.models.onnx.model_cache import GRAPH, WORDS, Manifest, ModelKind, converted_folder
from rag.models.onnx.tokenizing import Tokenizer, load_tokenizer
from rag.models.registry import Encoding, Tokens
from rag.models.workers import map_texts
from rag.normalizing import unit
from rag.text import content_hash

onnxruntime.disable_telemetry_events()  # for a program that loaded it before `rag` could switch it off

Made = TypeVar("Made")
_Encoded = tuple[NDArray[np.float32], list[int]]  # each token's vector and id

# Questions and passages with nothing in common. Changing them changes the vectors in every index.
PROBES = (
    "Where is the nearest station?",
    "Do cats eat fish?",
    "My printer is broken.",
    "Who won the war?",
    "Tax rates",
    "how long should rice cook",
    "Can I get a refund?",
    "What does this error mean?",
    "Why is the sky blue?",
    "best songs for a wedding",
    "When does the season start?",
    "Is it safe to run with a cold?",
    "The river rises in the northern hills and reaches the sea after 300 kilometres. Several towns lie on its banks.",
    "Open the settings page, choose an account and press Save. The change takes effect after a restart.",
    "She published her first novel in 1962. It sold poorly, but was later made into a successful film.",
    "Tenants must give one month's notice in writing. The deposit is returned within 30 days.",
    "I would pay off the loan first, since the interest is higher than anything you could earn by saving.",
    "Heat the oil, add the onions and stir until they are soft. Season with salt and serve warm.",
    "The function returns a list of strings, or raises an exception if the file cannot be read.",
    "Common symptoms include fever and headache. See a doctor if they last for more than a week.",
    "The home team scored twice in the second half and moved up to third place in the league.",
    "Plants turn light into chemical energy, taking in carbon dioxide and releasing oxygen.",
    "Each player draws five cards. On your turn you may attack, trade or pass.",
    "The council meets on Tuesday to vote on the budget. Members of the public are welcome to attend.",
)
_RECENT, _RECENT_TOKENS = 500, 8000  # vectors, of texts and of tokens
_ENCODED_TOKENS = 3000  # at up to 3 kB each
_CROWDED = 0.3  # the mean cosine among the probes
_SHARE = 0.8  # of their mean: enough to leave unrelated texts near 0.1


class LocalEmbedder:
    """Turns texts into unit vectors. The constructor blocks, and on first use downloads the model."""

    def __init__(self, name: str) -> None:
        self._model = _Model(name, "embedder")
        self.name = name
        self.dimensions = self._model.manifest.dimensions
        self.window = self._model.manifest.window
        self.has_token_vectors = len(self._model.run(self._encode(name))) > 1  # not if it pools its first token
        self._start_caches()
        self._common = common_part(np.array([self._vector(self._model.manifest.query_prefix + p) for p in PROBES]))

    def adapted(self, adapter: Path) -> Self:
        """A copy that reads through the adapter. It blocks."""
        other = copy.copy(self)
        other._model = self._model.adapted(adapter)
        other._start_caches()
        return other

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """How much of `window` each text needs as a passage, with the model's prefix and special tokens."""
        prefix, tokenizer = self._model.manifest.passage_prefix, self._model.tokenizer
        return [len(tokenizer.ids(prefix + text)) + tokenizer.frame.size(pair=False) for text in texts]

    async def embed_queries(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return await self._embed(self._model.manifest.query_prefix, texts)

    async def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return await self._embed(self._model.manifest.passage_prefix, texts)

    async def embed_tokens(self, texts: Sequence[str]) -> list[Tokens]:
        """A vector for each token. Only for a model that `has_token_vectors`."""

        def tokens(text: str) -> Tokens:
            ids = self._encode(text)
            return Tokens(self._model.run(ids), ["", *self._model.tokenizer.words(text)[: len(ids)], ""])

        return await _map_cached(tokens, texts, self._recent_tokens)

    async def _embed(self, prefix: str, texts: Sequence[str]) -> NDArray[np.float32]:
        prefixed = [prefix + text for text in texts]
        vectors = await _map_cached(lambda text: unit(self._vector(text) - self._common), prefixed, self._recent)
        return np.array(vectors, np.float32).reshape(len(texts), self.dimensions)

    def _start_caches(self) -> None:
        """Each turn of a conversation is searched with the turns before it, and finds many of the same pieces."""
        self._recent: LRUCache[str, NDArray[np.float32]] = LRUCache(_RECENT)
        self._recent_tokens: LRUCache[str, Tokens] = LRUCache(_RECENT_TOKENS, lambda tokens: len(tokens.vectors))

    def _vector(self, text: str) -> NDArray[np.float32]:
        return unit(self._model.run(self._encode(text)).mean(axis=0))

    def _encode(self, text: str) -> list[int]:
        return self._model.tokenizer.ids(text)[: self.window - self._model.tokenizer.frame.size(pair=False)]


class LocalClassifier:
    """An embedder with an adapter that was fitted to it. The constructor blocks."""

    def __init__(self, embedder: LocalEmbedder, adapter: Path) -> None:
        self._model, self._encode = embedder._model.adapted(adapter), embedder._encode

    async def probabilities(self, text: str) -> NDArray[np.float32]:
        """Of each of the adapter's classes."""

        def softmax(text: str) -> NDArray[np.float32]:
            odds = np.exp(self._model.run(self._encode(text)).mean(axis=0))
            return np.asarray(odds / odds.sum(), np.float32)

        return (await map_texts(softmax, [text]))[0]


class LocalReranker:
    """Scores passages against a query. The constructor blocks, and on first use downloads the model."""

    def __init__(self, name: str) -> None:
        self._model = _Model(name, "reranker")
        self.name = name

    async def score(self, query: str, passages: Sequence[str], max_tokens: int = 256) -> list[float]:
        """One logit for each passage. A pair is cut to `max_tokens`, of which the query takes at most half."""
        tokenizer = self._model.tokenizer
        room = max(2, min(max_tokens, self._model.manifest.window) - tokenizer.frame.size(pair=True))

        first = _first_ids(tokenizer, query, room // 2)

        def score(passage: str) -> float:
            return float(self._model.run(first, _first_ids(tokenizer, passage, room - len(first)))[0, 0])

        return await map_texts(score, passages)


class LocalTokenEncoder:
    """An embedder that reads through an adapter. The constructor blocks."""

    def __init__(self, base: LocalEmbedder | str, adapter: Path) -> None:
        """`base` is an embedder in use, or the name of one that never runs without the adapter, and is downloaded."""
        self._model = _Model(base, "embedder", adapter) if isinstance(base, str) else base._model.adapted(adapter)
        self._recent: LRUCache[str, _Encoded] = LRUCache(_ENCODED_TOKENS, lambda encoded: len(encoded[0]))

    async def encode(self, texts: Sequence[str]) -> list[Encoding]:
        tokenizer = self._model.tokenizer

        def run(text: str) -> _Encoded:
            ids = tokenizer.ids(text)[: self._model.manifest.window - tokenizer.frame.size(pair=False)]
            return self._model.run(ids), tokenizer.frame.around(ids)[0]

        encoded = await _map_cached(run, texts, self._recent)
        return [(vectors, self._model.words[ids].astype(np.float32)) for vectors, ids in encoded]


class _Model:
    """A converted model, safe to run from several threads at once."""

    def __init__(self, name: str, role: ModelKind, adapter: Path | None = None) -> None:
        folder = self._folder = converted_folder(name, role, adapter)
        options = self._options = onnxruntime.SessionOptions()
        # Texts run side by side, which beats splitting one small model across cores.
        options.intra_op_num_threads = 1
        # The graph is already fused, and a memory plan would be kept for every length of text.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False
        options.enable_cpu_mem_arena = False  # Each model would keep its own peak.
        try:
            self.manifest = Manifest.read(folder)
            self.tokenizer = load_tokenizer(folder)
            self.words = np.asarray(np.memmap(folder / WORDS, np.float16, "r")).reshape(-1, self.manifest.dimensions)
            self._session = onnxruntime.InferenceSession(folder / GRAPH, options, ["CPUExecutionProvider"])
        except Exception as error:  # tokenizers and onnxruntime raise nothing narrower
            raise DocentError(f"The converted copy of {name} does not load. Delete {folder} and try again.") from error

    def adapted(self, adapter: Path) -> Self:
        """A copy that runs with the adapter, and shares the tokenizer and the word table."""
        model, graph = copy.copy(self), adapted_graph(self._folder / GRAPH, adapter)
        model._session = onnxruntime.InferenceSession(graph, self._options, ["CPUExecutionProvider"])
        return model

    def run(self, first: list[int], second: list[int] | None = None) -> NDArray[np.float32]:
        ids, types = self.tokenizer.frame.around(first, second)
        inputs = {"words": self.words[ids][np.newaxis], "types": np.array(types, np.int64)}
        output: NDArray[np.float32] = self._session.run(None, inputs)[0][0]
        return output


async def _map_cached(function: Callable[[str], Made], texts: Sequence[str], cache: LRUCache[str, Made]) -> list[Made]:
    keys = list(map(content_hash, texts))
    known = {key: cache[key] for key in keys if key in cache}
    missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
    known |= dict(zip(missing, await map_texts(function, list(missing.values())), strict=True))
    cache.update(known)
    return [known[key] for key in keys]


def _first_ids(tokenizer: Tokenizer, text: str, count: int) -> list[int]:
    """A word is at least one token, so the words after the first `count` need not be read."""
    return tokenizer.ids(" ".join(text.split(maxsplit=count)[:count]))[:count]


def common_part(probe_vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """What to subtract from a model's unit vectors: zero, unless the model crowds them."""
    mean: NDArray[np.float32] = probe_vectors.mean(axis=0)
    return mean * np.float32(_SHARE if mean @ mean > _CROWDED else 0)
