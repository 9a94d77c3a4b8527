"""Local models: tiny random checkpoints against a plain float implementation, and the real defaults."""

import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from rag import DocentError
from rag.models import catalog
from rag.models.onnx import download
from rag.models.onnx import export as convert
from rag.models.onnx.graph import quantise
from rag.models.onnx.local import LocalEmbedder, LocalReranker, LocalTokenEncoder, common_part
from rag.models.workers import usable_cores

VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", "query", "passage", "red", "green", "blue", "cat", "dog"]
WIDTH, HEADS, LAYERS, POSITIONS = 32, 4, 2, 24
DISTANCES = "encoder.relative_attention_bias.weight"
MPNET_NAMES = {
    "attention.self.query": "attention.attn.q",
    "attention.self.key": "attention.attn.k",
    "attention.self.value": "attention.attn.v",
    "attention.output.dense": "attention.attn.o",
    "attention.output.LayerNorm": "attention.LayerNorm",
}


def bucket(offset: int) -> int:
    """T5's: eight exact distances each way, then eight on a log scale up to 128."""
    distance = abs(offset)
    return 16 * (offset > 0) + (distance if distance < 8 else 8 + int(math.log(distance / 8) / math.log(128 / 8) * 8))


class Checkpoint:
    """A random model on disk, and what it computes without quantisation."""

    def __init__(self, folder: Path, model_type: str = "bert", dtype: str = "F32", scores: int = 1) -> None:
        self.folder, self.name, self.model_type = folder, str(folder), model_type
        self.head = (
            ("pooler.dense", "classifier") if model_type == "bert" else ("classifier.dense", "classifier.out_proj")
        )
        self.tensors = self._random_tensors(scores)
        self.write(
            "config.json",
            model_type=model_type,
            hidden_size=WIDTH,
            num_attention_heads=HEADS,
            num_hidden_layers=LAYERS,
            max_position_embeddings=POSITIONS,
        )
        self.write_weights(dtype)
        self.tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(VOCABULARY)}, "[UNK]"))
        self.tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        self.tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
        self.tokenizer.save(str(folder / "tokenizer.json"))

    def _random_tensors(self, scores: int) -> dict[str, Any]:
        random = np.random.default_rng(0)
        tables = {"word": len(VOCABULARY), "position": POSITIONS, "token_type": 2}
        tensors = {f"embeddings.{k}_embeddings.weight": random.normal(size=(n, WIDTH)) for k, n in tables.items()}
        linears = {self.head[0]: (WIDTH, WIDTH), self.head[1]: (scores, WIDTH)}
        norms = ["embeddings"]
        for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
            for part in ("self.query", "self.key", "self.value", "output.dense"):
                linears[f"{layer}.attention.{part}"] = (WIDTH, WIDTH)
            linears |= {f"{layer}.intermediate.dense": (64, WIDTH), f"{layer}.output.dense": (WIDTH, 64)}
            norms += [f"{layer}.attention.output", f"{layer}.output"]
        for key, shape in linears.items():
            tensors[f"{key}.weight"] = random.normal(0, 0.2, shape)
            tensors[f"{key}.bias"] = random.normal(0, 0.2, shape[0])
        for key in norms:
            tensors[f"{key}.LayerNorm.weight"] = random.normal(1, 0.2, WIDTH)
            tensors[f"{key}.LayerNorm.bias"] = random.normal(0, 0.2, WIDTH)
        if self.model_type == "mpnet":
            del tensors["embeddings.token_type_embeddings.weight"]
            tensors[DISTANCES] = random.normal(0, 2, (32, HEADS))
        return tensors

    def write(self, file: str, **settings: Any) -> None:
        path = self.folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))

    def write_modules(self, *kinds: str, **pooling: Any) -> None:
        modules = [{"type": f"sentence_transformers.models.{kind}", "path": f"1_{kind}"} for kind in kinds]
        (self.folder / "modules.json").write_text(json.dumps(modules))
        self.write("1_Pooling/config.json", **pooling)

    def write_weights(self, dtype: str = "F32") -> None:
        header, data = {}, b""
        for key, tensor in self.tensors.items():
            single = tensor.astype("<f4")
            raw = {"F32": single, "F16": single.astype("<f2"), "BF16": single.view("<u2")[..., 1::2]}[dtype].tobytes()
            name = key if key.startswith("classifier") else f"{self.model_type}.{key}"
            for berts, own in MPNET_NAMES.items() if self.model_type == "mpnet" else ():
                name = name.replace(berts, own)
            header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": [len(data), len(data) + len(raw)]}
            data += raw
        encoded = json.dumps(header).encode()
        (self.folder / "model.safetensors").write_bytes(len(encoded).to_bytes(8, "little") + encoded + data)

    def linear(self, key: str, x: Any) -> Any:
        return x @ self.tensors[f"{key}.weight"].T + self.tensors[f"{key}.bias"]

    def norm(self, key: str, x: Any) -> Any:
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * self.tensors[f"{key}.LayerNorm.weight"] + self.tensors[f"{key}.LayerNorm.bias"]

    def hidden(self, *texts: str) -> Any:
        tokens = self.tokenizer.encode(*texts)
        positions = np.arange(len(tokens)) + (0 if self.model_type == "bert" else 2)
        rows = {"word": tokens.ids, "position": positions, "token_type": tokens.type_ids}
        bias = 0
        if self.model_type == "mpnet":
            del rows["token_type"]
            bias = self.tensors[DISTANCES][[[bucket(to - at) for to in positions] for at in positions]].transpose(
                2, 0, 1
            )
        x = self.norm("embeddings", sum(self.tensors[f"embeddings.{k}_embeddings.weight"][i] for k, i in rows.items()))
        for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
            query, key, value = (
                self.linear(f"{layer}.attention.self.{part}", x).reshape(len(x), HEADS, -1).swapaxes(0, 1)
                for part in ("query", "key", "value")
            )
            attention = np.exp(query @ key.swapaxes(1, 2) / math.sqrt(WIDTH / HEADS) + bias)
            context = (attention / attention.sum(2, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)
            x = self.norm(f"{layer}.attention.output", x + self.linear(f"{layer}.attention.output.dense", context))
            inner = self.linear(f"{layer}.intermediate.dense", x)
            inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
            x = self.norm(f"{layer}.output", x + self.linear(f"{layer}.output.dense", inner))
        return x

    def logit(self, query: str, passage: str) -> float:
        return float(self.linear(self.head[1], np.tanh(self.linear(self.head[0], self.hidden(query, passage)[0])))[0])


@pytest.fixture
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setattr("rag.models.onnx.model_cache.user_cache_path", lambda _: tmp_path / "cache")
    # To a tiny vocabulary all probes look alike, which would count as crowding.
    monkeypatch.setattr("rag.models.onnx.local._CROWDED", math.inf)
    return tmp_path / "cache" / "models"


@pytest.fixture
def tiny(tmp_path: Path, cache: Path) -> Checkpoint:
    return Checkpoint(tmp_path / "tiny")


def unit(vector: Any) -> Any:
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(
    ("model_type", "dtype"), [("bert", "F32"), ("bert", "F16"), ("roberta", "BF16"), ("mpnet", "F32")]
)
@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token"])
async def test_embeddings_match_the_float_model(
    tmp_path: Path, cache: Path, model_type: str, dtype: str, pooling: str
) -> None:
    model = Checkpoint(tmp_path / "model", model_type, dtype)
    model.write_modules("Transformer", "Pooling", "Normalize", **{f"pooling_mode_{pooling}": True})
    texts = ["red cat", "cat red", "", "blue dog green cat red", "red dog blue green cat " * 3]
    vectors = await LocalEmbedder(model.name).embed_passages(texts)
    expected = [unit(model.hidden(text)[0] if pooling == "cls_token" else model.hidden(text).mean(0)) for text in texts]
    assert vectors.dtype == np.float32
    assert (vectors * expected).sum(1) == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize("model_type", ["bert", "roberta"])
async def test_logits_match_the_float_model(tmp_path: Path, cache: Path, model_type: str) -> None:
    model = Checkpoint(tmp_path / "model", model_type)
    passages = ["red cat", "blue dog green", ""]
    expected = [model.logit("green cat", passage) for passage in passages]
    assert await LocalReranker(model.name).score("green cat", passages) == pytest.approx(expected, abs=0.08)


def test_weights_cannot_saturate_a_cpu_without_vnni() -> None:
    matrix = np.array([[3, 0, -0.01], [-3, 0, 0.004]], np.float32)
    integers, scales = quantise(matrix)
    assert 2 * 255 * int(np.abs(integers).max()) <= np.iinfo(np.int16).max
    assert integers * scales == pytest.approx(matrix, rel=0.02)


async def test_prefixes_and_window_come_from_the_model(tiny: Checkpoint) -> None:
    tiny.write("config_sentence_transformers.json", prompts={"query": "query ", "document": "passage "})
    tiny.write("sentence_bert_config.json", max_seq_length=5)
    embedder = LocalEmbedder(tiny.name)
    assert (embedder.name, embedder.dimensions, embedder.window) == (tiny.name, WIDTH, 5)
    assert embedder.count_tokens(["", "cat " * 50]) == [3, 53]
    [query] = await embedder.embed_queries(["red cat dog dog"])
    [passage] = await embedder.embed_passages(["red cat dog dog"])
    assert query @ unit(tiny.hidden("query red cat").mean(0)) > 0.997
    assert passage @ unit(tiny.hidden("passage red cat").mean(0)) > 0.997


async def test_a_long_query_leaves_room_for_the_passage(tiny: Checkpoint) -> None:
    reranker = LocalReranker(tiny.name)
    cut = await reranker.score("red " * 99, ["cat " * 99], max_tokens=9)
    assert cut == await reranker.score("red red red", ["cat cat cat"])
    assert await reranker.score("red", ["cat " * 99], 999) == await reranker.score("red", ["cat " * (POSITIONS - 4)])


async def test_any_number_of_texts_keeps_its_order(tiny: Checkpoint) -> None:
    embedder = LocalEmbedder(tiny.name)
    texts = ["red " * 99, "dog", "half a pair \ud83d"]
    assert (await embedder.embed_queries([])).shape == (0, WIDTH)
    assert await LocalReranker(tiny.name).score("red", []) == []
    assert np.array_equal(
        await embedder.embed_queries(texts * 50), np.tile(await embedder.embed_queries(texts), (50, 1))
    )


async def test_a_changed_folder_is_converted_again(tiny: Checkpoint) -> None:
    [before] = await LocalReranker(tiny.name).score("red", ["cat"])
    tiny.tensors["classifier.bias"] += 5
    tiny.write_weights("F16")
    assert await LocalReranker(tiny.name).score("red", ["cat"]) == pytest.approx([before + 5], abs=0.1)


def test_simultaneous_first_starts_download_once(tiny: Checkpoint, monkeypatch: pytest.MonkeyPatch) -> None:
    downloads: list[str] = []
    monkeypatch.setattr(download, "snapshot_download", lambda name, **_: downloads.append(name) or tiny.name)
    with ThreadPoolExecutor(4) as pool:
        assert {embedder.dimensions for embedder in pool.map(LocalEmbedder, ["some/model"] * 4)} == {WIDTH}
    assert downloads == ["some/model"]


def test_a_failed_conversion_leaves_nothing_behind(
    tiny: Checkpoint, cache: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def fill_the_disk(*_: object) -> None:
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(convert, "_write_words", fill_the_disk)
        with pytest.raises(DocentError, match=r"No space left.*has room"):
            LocalEmbedder(tiny.name)
    assert not any(path.is_dir() for path in cache.iterdir())
    assert LocalEmbedder(tiny.name).dimensions == WIDTH


async def test_a_wide_model_is_converted_with_its_adapter(
    tiny: Checkpoint, cache: Path, tmp_path: Path, monkeypatch
) -> None:
    monkeypatch.setattr("rag.models.onnx.graph._WIDE", WIDTH)
    monkeypatch.setattr("rag.models.onnx.graph._LARGE", WIDTH * WIDTH)
    plain, random, arrays = tiny.hidden("red cat"), np.random.default_rng(1), {}
    linears = [tensor for key, tensor in tiny.tensors.items() if key.startswith("encoder") and tensor.ndim == 2]
    for number, tensor in enumerate(linears):
        down, up = random.normal(0, 0.3, (tensor.shape[1], 2)), random.normal(0, 0.3, (2, tensor.shape[0]))
        arrays |= {f"down{number}": down, f"up{number}": up}
        tensor += (down @ up).T
    for scale, expected in (1, tiny.hidden("red cat")), (0, plain):  # A new adapter is a new conversion.
        np.savez(tmp_path / "adapter.npz", **{name: scale * array for name, array in arrays.items()})
        [(tokens, words)] = await LocalTokenEncoder(tiny.name, tmp_path / "adapter.npz").encode(["red cat"])
        assert unit(tokens).ravel() @ unit(expected).ravel() == pytest.approx(1, abs=0.005)
        assert words == pytest.approx(tiny.tensors["embeddings.word_embeddings.weight"][[1, 5, 8, 2]], abs=0.01)
    assert len(list(cache.glob("*/matrices.bin"))) == 2


def test_damaged_files_are_named(tiny: Checkpoint, cache: Path) -> None:
    LocalEmbedder(tiny.name)
    [graph] = cache.glob("*/graph.onnx")
    graph.write_bytes(b"damaged")
    with pytest.raises(DocentError, match=f"Delete .*{graph.parent.name}"):
        LocalEmbedder(tiny.name)
    (tiny.folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(DocentError, match=r"model\.safetensors is damaged"):
        LocalEmbedder(tiny.name)


def test_unsupported_models_say_why(tiny: Checkpoint, tmp_path: Path) -> None:
    with pytest.raises(DocentError, match="not a cross-encoder"):
        LocalReranker(Checkpoint(tmp_path / "classes", scores=3).name)
    tiny.write_modules("Pooling", pooling_mode_max_tokens=True)
    with pytest.raises(DocentError, match="max_tokens"):
        LocalEmbedder(tiny.name)
    tiny.write_modules("Dense")
    with pytest.raises(DocentError, match="Dense module"):
        LocalEmbedder(tiny.name)
    tiny.write("config.json", model_type="deberta-v2")
    with pytest.raises(DocentError, match=f"deberta-v2.*{catalog.DEFAULT_EMBEDDER}"):
        LocalEmbedder(tiny.name)
    (tiny.folder / "tokenizer.json").unlink()
    with pytest.raises(DocentError, match=r"no tokenizer\.json"):
        LocalEmbedder(tiny.name)


@pytest.mark.parametrize("name", ["", "./no/such/folder", "two words"])
def test_a_malformed_name_is_refused(name: str, cache: Path) -> None:
    with pytest.raises(DocentError, match="neither a folder nor"):
        LocalEmbedder(name)


@pytest.mark.parametrize(("status", "remedy"), [(404, "Check the name"), (None, "Check the connection")])
def test_a_failed_download_is_one_line(
    status: int | None, remedy: str, cache: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    class HubError(Exception):
        response = SimpleNamespace(status_code=status)

    def fail(*_: object, **__: object) -> None:
        raise HubError("first line\nsecond line")

    monkeypatch.setattr(download, "snapshot_download", fail)
    with pytest.raises(DocentError, match=remedy) as raised:
        LocalEmbedder("some/model")
    assert "\n" not in str(raised.value)


def test_a_container_quota_limits_the_threads(tmp_path: Path) -> None:
    quota = tmp_path / "cpu.max"
    unlimited = usable_cores(quota)
    quota.write_text("max 100000\n")
    assert usable_cores(quota) == unlimited
    quota.write_text("50000 100000\n")
    assert usable_cores(quota) == 1


async def test_the_default_models_find_the_answer() -> None:
    question = "How do I change my password?"
    passages = ["Invoices are sent monthly.", "Reset your login credentials under Account.", "Cats sleep a lot."]
    embedder = LocalEmbedder(catalog.DEFAULT_EMBEDDER)
    assert np.argmax(await embedder.embed_passages(passages) @ (await embedder.embed_queries([question]))[0]) == 1
    assert np.argmax(await LocalReranker(catalog.DEFAULT_RERANKER).score(question, passages)) == 1


async def test_unrelated_texts_have_a_low_cosine() -> None:
    texts = ["How do I change my password?", "How can I reset my password?", "Volcanoes form where plates meet."]
    question, paraphrase, unrelated = await LocalEmbedder(catalog.DEFAULT_EMBEDDER).embed_queries(texts)
    assert question @ unrelated < 0.25 < 0.7 < question @ paraphrase


def test_only_crowded_vectors_are_centred() -> None:
    spread = np.eye(24, dtype=np.float32)
    assert not common_part(spread).any()
    crowded = np.array([unit(vector + 0.2) for vector in spread])
    first, second = (unit(vector - common_part(crowded)) for vector in crowded[:2])
    assert abs(first @ second) < 0.1 < 0.5 < crowded[0] @ crowded[1]


def test_a_converted_model_loads_without_the_conversion_libraries() -> None:
    LocalEmbedder(catalog.DEFAULT_EMBEDDER)
    script = (
        "import sys; from rag.models.onnx.local import LocalEmbedder;"
        f"LocalEmbedder({catalog.DEFAULT_EMBEDDER!r}); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[3], text=True).split()
    assert "onnxruntime" in modules
    assert not {"huggingface_hub", "onnx"} & set(modules)
