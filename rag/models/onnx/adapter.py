"""Makes a classifier of a converted embedder, with a low-rank adapter (LoRA) and a linear head.

An adapter's file holds `down0` and `up0`, and so on for each linear layer in the order of the graph, `head` and `bias`.
"""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

import numpy as np


def adapted_graph(graph: Path, adapter: Path) -> Path | bytes:
    """A model that gives each token's logits. It is kept beside `graph`, where that folder can be written to."""
    kept = graph.with_name(f"adapted-{hashlib.sha256(adapter.read_bytes()).hexdigest()[:12]}.onnx")
    if kept.exists():
        return kept
    model = _adapt(graph, adapter)
    with suppress(OSError):
        (unfinished := graph.with_name(f"{secrets.token_hex(8)}.partial")).write_bytes(model)
        return unfinished.replace(kept)
    return model


def _adapt(graph: Path, adapter: Path) -> bytes:
    from onnx import helper, load, numpy_helper  # It is slow to load, and only a first start needs it.

    model, nodes = load(graph), []
    with np.load(adapter) as arrays:
        model.graph.initializer.extend(numpy_helper.from_array(arrays[key].astype(np.float32), key) for key in arrays)
    layers: dict[str, int] = {}  # by the name of their weights, which several nodes may share
    for node in model.graph.node:
        nodes.append(node)
        if node.op_type == "DynamicQuantizeMatMul":
            # Added beside the int8 weights, since rounding would lose much of so small a change.
            number, name = layers.setdefault(node.input[1], len(layers)), node.output[0]
            node.output[0] = f"{name}_frozen"
            nodes += [
                helper.make_node("MatMul", [node.input[0], f"down{number}"], [f"{name}_down"]),
                helper.make_node("MatMul", [f"{name}_down", f"up{number}"], [f"{name}_up"]),
                helper.make_node("Add", [f"{name}_frozen", f"{name}_up"], [name]),
            ]
    [output] = model.graph.output
    nodes.append(helper.make_node("MatMul", [output.name, "head"], ["unbiased"]))
    nodes.append(helper.make_node("Add", ["unbiased", "bias"], ["logits"]))
    output.name = "logits"
    model.graph.CopyFrom(helper.make_graph(nodes, "classifier", model.graph.input, [output], model.graph.initializer))
    return bytes(model.SerializeToString())
