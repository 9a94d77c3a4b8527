"""Builds the int8 ONNX graph of a BERT encoder, for one unpadded text per run.

The graph takes word vectors, not token ids: the word table is most of a small model, and stays on disk.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from rag.models.onnx.checkpoint import Weights

Head = Literal["mean", "cls", "score"]

_FUSED = "com.microsoft"
# Without VNNI, x86 adds pairs of uint8 x int8 products in 16 bits. 2 * 255 * 64 is the most that cannot saturate.
_WEIGHT_LIMIT = 64


def quantise(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Integer weights, and the scale of each column."""
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _WEIGHT_LIMIT
    return np.rint(matrix / scales).astype(np.int8), scales.astype(np.float32)


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa numbers positions from after its padding token."""
    return 0 if config["model_type"] == "bert" else int(config.get("pad_token_id", 1)) + 1


def build_graph(config: dict[str, Any], weights: Weights, head: Head) -> ModelProto:
    """A model from `words` and `types` to every token's vector, the first token's, or one logit."""
    builder = _Builder(config, weights)
    hidden = builder.embeddings()
    layers = config["num_hidden_layers"]
    for index in range(layers):
        # Where only the first token is read, the last layer need not compute the others.
        hidden = builder.layer(f"encoder.layer.{index}", hidden, first_only=head != "mean" and index == layers - 1)
    if head == "score":
        hidden = builder.classifier(hidden)
    graph = helper.make_graph(
        builder.nodes,
        "encoder",
        [
            helper.make_tensor_value_info("words", TensorProto.FLOAT16, [1, "tokens", config["hidden_size"]]),
            helper.make_tensor_value_info("types", TensorProto.INT64, ["tokens"]),
        ],
        [helper.make_tensor_value_info(hidden, TensorProto.FLOAT, [1, "rows", "width"])],
        builder.constants,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


class _Builder:
    """Collects nodes and constants. Each method returns the name of the value it adds."""

    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self._config = config
        self._weights = weights
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._operands: dict[str, tuple[str, ...]] = {}
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def embeddings(self) -> str:
        table = self._weights.read("embeddings.position_embeddings.weight", first_position(self._config))
        positions = self.node("Slice", self._constant(table), self._index(0), self.node("Shape", "types"))
        types = self.node("Gather", self._tensor("embeddings.token_type_embeddings.weight"), "types")
        words = self.node("Cast", "words", to=TensorProto.FLOAT)
        return self._add_and_norm("embeddings", words, self.node("Add", positions, types))

    def layer(self, key: str, hidden: str, first_only: bool) -> str:
        wanted = self._tokens(hidden, 0, 1) if first_only else hidden
        context = self.node(
            "MultiHeadAttention",
            self._linear(f"{key}.attention.self.query", wanted),
            self._linear(f"{key}.attention.self.key", hidden),
            self._linear(f"{key}.attention.self.value", hidden),
            domain=_FUSED,
            num_heads=self._config["num_attention_heads"],
        )
        projected = self._linear(f"{key}.attention.output.dense", context)
        attended = self._add_and_norm(f"{key}.attention.output", projected, wanted)
        # The first token's activations here can be 50 times the others', so it must not share their int8 scale.
        output = self._feed_forward(key, self._tokens(attended, 0, 1))
        if not first_only:
            rest = self._feed_forward(key, self._tokens(attended, 1, self._config["max_position_embeddings"]))
            output = self.node("Concat", output, rest, axis=1)
        return self._add_and_norm(f"{key}.output", output, attended)

    def classifier(self, hidden: str) -> str:
        pooler, output = classifier_keys(self._config)
        return self._exact_linear(output, self.node("Tanh", self._exact_linear(pooler, hidden)))

    def _tokens(self, hidden: str, start: int, end: int) -> str:
        return self.node("Slice", hidden, self._index(start), self._index(end), self._index(1))

    def _feed_forward(self, key: str, value: str) -> str:
        inner = self.node("Gelu", self._linear(f"{key}.intermediate.dense", value), domain=_FUSED)
        return self._linear(f"{key}.output.dense", inner)

    def _linear(self, key: str, value: str) -> str:
        if key not in self._operands:
            matrix, scales = quantise(self._weights.read(f"{key}.weight").T)
            self._operands[key] = self._constant(matrix), self._constant(scales), "", self._tensor(f"{key}.bias")
        return self.node("DynamicQuantizeMatMul", value, *self._operands[key], domain=_FUSED)

    def _exact_linear(self, key: str, value: str) -> str:
        product = self.node("MatMul", value, self._constant(self._weights.read(f"{key}.weight").T))
        return self.node("Add", product, self._tensor(f"{key}.bias"))

    def _add_and_norm(self, key: str, value: str, residual: str) -> str:
        scale, bias = self._tensor(f"{key}.LayerNorm.weight"), self._tensor(f"{key}.LayerNorm.bias")
        # The fused SkipLayerNormalization is seven times slower than these two on a CPU.
        return self.node("LayerNormalization", self.node("Add", value, residual), scale, bias, epsilon=self._epsilon)

    def _tensor(self, key: str) -> str:
        return self._constant(self._weights.read(key))

    def _index(self, value: int) -> str:
        return self._constant(np.array([value], np.int64))

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name


def classifier_keys(config: dict[str, Any]) -> tuple[str, str]:
    """The hidden and output layers of a cross-encoder's head."""
    if config["model_type"] == "bert":
        return "pooler.dense", "classifier"
    return "classifier.dense", "classifier.out_proj"
