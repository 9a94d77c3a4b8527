"""Merges a low-rank adapter (LoRA) into a converted model, which then runs as fast as before.

An adapter's file holds `down0` and `up0`, and so on for each linear layer in the order of the graph. With `head` and
`bias` too, it makes a classifier, which gives each token's logits.
"""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LINEAR = "DynamicQuantizeMatMul"

Adapter = dict[str, NDArray[np.float32]]


def read_adapter(file: Path) -> Adapter:
    with np.load(file) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays}


def merge(matrix: NDArray[np.float32], adapter: Adapter, number: int) -> NDArray[np.float32]:
    """The weights of the linear layer with that number, as the adapter changes them."""
    return matrix + adapter[f"down{number}"] @ adapter[f"up{number}"] if adapter else matrix


def fingerprint(adapter: Path) -> str:
    return hashlib.sha256(adapter.read_bytes()).hexdigest()[:12]


def adapted_graph(graph: Path, adapter: Path) -> Path | bytes:
    """The model with the adapter. It is kept beside `graph`, where that folder can be written to."""
    kept = graph.with_name(f"merged-{fingerprint(adapter)}.onnx")
    if kept.exists():
        return kept
    model = _adapt(graph, adapter)
    with suppress(OSError):
        (unfinished := graph.with_name(f"{secrets.token_hex(8)}.partial")).write_bytes(model)
        return unfinished.replace(kept)
    return model


def _adapt(graph: Path, adapter: Path) -> bytes:
    # They are slow to load, and only a first start needs them.
    from onnx import helper, load, numpy_helper

    from rag.models.onnx.graph import quantise

    model, arrays = load(graph), read_adapter(adapter)
    constants = {each.name: each for each in model.graph.initializer}
    # The names of each layer's weights and scales, which several nodes may share.
    layers = dict.fromkeys(tuple(node.input[1:3]) for node in model.graph.node if node.op_type == _LINEAR)
    for number, names in enumerate(layers):
        weights, scales = (numpy_helper.to_array(constants[name]) for name in names)
        merged: tuple[NDArray[Any], ...] = quantise(merge(weights * scales, arrays, number))
        for name, values in zip(names, merged, strict=True):
            constants[name].CopyFrom(numpy_helper.from_array(values, name))
    if "head" in arrays:
        [output] = model.graph.output
        model.graph.initializer.extend(numpy_helper.from_array(arrays[name], name) for name in ("head", "bias"))
        model.graph.node.append(helper.make_node("MatMul", [output.name, "head"], ["unbiased"]))
        model.graph.node.append(helper.make_node("Add", ["unbiased", "bias"], ["logits"]))
        output.name = "logits"
    return bytes(model.SerializeToString())
