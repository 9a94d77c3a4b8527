"""Builds the int8 ONNX graph of a BERT encoder, for one unpadded text per run.

The graph takes word vectors, not token ids: the word table is most of a small model, and stays on disk.
A wide model's matrices go into a file of their own: in the graph, they take twice their size to build or load.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, external_data_helper, helper, numpy_helper

from rag.models.onnx.adapter import Adapter, merge
from rag.models.onnx.checkpoint import Weights

Head = Literal["mean", "cls", "score"]
_Layer = Callable[[str], str]  # adds its node for an input, and returns the output

_FUSED = "com.microsoft"
# Without VNNI, x86 adds pairs of uint8 x int8 products in 16 bits. 2 * 255 * 64 is the most that cannot saturate.
_WEIGHT_LIMIT = 64
_BLOCK = 128
_INT8 = 4  # MatMulNBits's code for the type that it computes in
_WIDE = 768
_LARGE = 2**16  # bytes. Each such constant starts at a multiple of this, so that any system can map it.


def quantise(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Integer weights, and the scale of each column."""
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _WEIGHT_LIMIT
    return np.rint(matrix / scales).astype(np.int8), scales.astype(np.float32)


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa and MPNet number positions from after their padding token."""
    return 0 if config["model_type"] == "bert" else int(config.get("pad_token_id", 1)) + 1


def build_graph(config: dict[str, Any], weights: Weights, head: Head, matrices: Path, adapter: Adapter) -> ModelProto:
    """A model from `words` and `types` to every token's vector, the first token's, or one logit."""
    builder = _Builder(config, weights, matrices, adapter)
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

    def __init__(self, config: dict[str, Any], weights: Weights, matrices: Path, adapter: Adapter) -> None:
        self._config = config
        self._weights = weights
        self._matrices = matrices
        self._adapter = adapter
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._layers: dict[str, _Layer] = {}
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._bias = self._distance_bias() if config["model_type"] == "mpnet" else None

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def embeddings(self) -> str:
        table = self._weights.read("embeddings.position_embeddings.weight", first_position(self._config))
        positions = self.node("Slice", self._constant(table), self._index(0), self.node("Shape", "types"))
        if (types := "embeddings.token_type_embeddings.weight") in self._weights:
            positions = self.node("Add", positions, self.node("Gather", self._tensor(types), "types"))
        words = self.node("Cast", "words", to=TensorProto.FLOAT)
        return self._add_and_norm("embeddings", words, positions)

    def layer(self, key: str, hidden: str, first_only: bool) -> str:
        wanted = self._tokens(hidden, 0, 1) if first_only else hidden
        bias = self.node("Slice", self._bias, *map(self._index, (0, 1, 2))) if self._bias and first_only else self._bias
        context = self.node(
            "MultiHeadAttention",
            self._linear(f"{key}.attention.self.query", wanted),
            self._linear(f"{key}.attention.self.key", hidden),
            self._linear(f"{key}.attention.self.value", hidden),
            *(("", "", bias) if bias else ()),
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

    def _distance_bias(self) -> str:
        """What MPNet adds to each head's attention, by how far apart two tokens are. Far distances share a bucket."""
        longest = self._config["max_position_embeddings"]
        offsets = np.arange(-longest, longest)
        far = np.minimum(15, 2 + 2 * np.log2(np.maximum(np.abs(offsets), 1))).astype(int)
        buckets = np.where(np.abs(offsets) < 8, np.abs(offsets), far) + 16 * (offsets > 0)
        table = self._constant(self._weights.read("encoder.relative_attention_bias.weight")[buckets].T[np.newaxis])
        places = self.node("Slice", self._constant(np.arange(longest)), self._index(0), self.node("Shape", "types"))
        apart = self.node("Sub", places, self.node("Unsqueeze", places, self._index(1)))
        return self.node("Gather", table, self.node("Add", apart, self._index(longest)), axis=2)

    def _tokens(self, hidden: str, start: int, end: int) -> str:
        return self.node("Slice", hidden, self._index(start), self._index(end), self._index(1))

    def _feed_forward(self, key: str, value: str) -> str:
        inner = self.node("Gelu", self._linear(f"{key}.intermediate.dense", value), domain=_FUSED)
        return self._linear(f"{key}.output.dense", inner)

    def _linear(self, key: str, value: str) -> str:
        if key not in self._layers:
            matrix = merge(self._weights.read(f"{key}.weight").T, self._adapter, len(self._layers))
            # A few of MPNet's activations dwarf the rest. Under one scale, its vectors keep a cosine of only 0.9.
            quantised = self._by_block if self._config["model_type"] == "mpnet" else self._by_column
            self._layers[key] = quantised(matrix, self._tensor(f"{key}.bias"))
        return self._layers[key](value)

    def _by_column(self, matrix: NDArray[np.float32], bias: str) -> _Layer:
        integers, scales = quantise(matrix)
        operands = self._constant(integers), self._constant(scales), "", bias
        return lambda value: self.node("DynamicQuantizeMatMul", value, *operands, domain=_FUSED)

    def _by_block(self, matrix: NDArray[np.float32], bias: str) -> _Layer:
        """Each block of a column has a scale of its own, and so has each block of a token's activations."""
        rows, columns = matrix.shape
        blocks = np.pad(matrix.T, ((0, 0), (0, -rows % _BLOCK))).reshape(columns, -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        unsigned = (np.rint(blocks / scales[..., np.newaxis]) + 128).astype(np.uint8)
        operands = self._constant(unsigned), self._constant(scales), "", "", bias
        shape = {"K": rows, "N": columns, "bits": 8, "block_size": _BLOCK}
        return lambda value: self.node("MatMulNBits", value, *operands, domain=_FUSED, accuracy_level=_INT8, **shape)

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
        tensor = numpy_helper.from_array(values, name)
        if values.nbytes >= _LARGE and self._config["hidden_size"] >= _WIDE:
            with self._matrices.open("ab") as file:
                file.write(bytes(-file.tell() % _LARGE))
                external_data_helper.set_external_data(tensor, self._matrices.name, file.tell(), values.nbytes)
                file.write(tensor.raw_data)
            tensor.ClearField("raw_data")
            tensor = TensorProto.FromString(tensor.SerializeToString())  # Clearing a field does not free its memory.
        self.constants.append(tensor)
        return name


def classifier_keys(config: dict[str, Any]) -> tuple[str, str]:
    """The hidden and output layers of a cross-encoder's head."""
    if config["model_type"] == "bert":
        return "pooler.dense", "classifier"
    return "classifier.dense", "classifier.out_proj"
