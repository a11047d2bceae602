"""A BERT or RoBERTa checkpoint as an ONNX graph of ONNX Runtime's fused int8 operators, with no PyTorch.

The graph takes one unpadded text. Its weights have 7 bits, since 8 overflow on processors without VNNI.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Tensors = Mapping[str, NDArray[Any]]

FUSED = "com.microsoft"
_HEADS = (("pooler.dense", "classifier"), ("classifier.dense", "classifier.out_proj"))
"""The two layers from the first token to the score, in BERT and in RoBERTa."""


def onnx_of(config: Mapping[str, Any], tensors: Tensors, *, scores: bool) -> bytes:
    """It gives `last_hidden_state`; or if it `scores`, as a cross-encoder does, `logits`.

    Raises `KeyError` for a tensor or a setting that the checkpoint lacks.
    """
    return OnnxBuilder(config, tensors).built(scores=scores)


def _quantized(matrix: NDArray[Any], most: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Each row of the matrix as integers up to `most`, and the scale of each row."""
    scales = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), 1e-12) / most
    scaled = matrix / scales[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales


class OnnxBuilder:
    """Builds an ONNX model. Each method adds nodes, and returns the name of their output."""

    def __init__(self, config: Mapping[str, Any], tensors: Tensors) -> None:
        self.config = config
        self.tensors = {
            name.removeprefix("bert.").removeprefix("roberta."): tensor.astype(np.float32, copy=False)
            for name, tensor in tensors.items()
        }
        self._nodes: list[Any] = []
        self.constants: list[Any] = []

    def built(self, *, scores: bool) -> bytes:
        hidden, layers = self.embeddings(), self.config["num_hidden_layers"]
        for number in range(layers):
            # A score is read from the first token, so the last layer need not work out the others.
            hidden = self.layer(f"encoder.layer.{number}", hidden, first_only=scores and number == layers - 1)
        if scores:
            dense, last = _HEADS[0] if f"{_HEADS[0][0]}.weight" in self.tensors else _HEADS[1]
            return self.finish(self.exact(last, self.node("Tanh", self.exact(dense, hidden))), "logits")
        return self.finish(hidden, "last_hidden_state")

    def tensor(self, name: str) -> Any:
        """A tensor of the checkpoint, in the form that a node takes as input."""
        return self.tensors[name]

    def node(self, kind: str, *inputs: str | NDArray[Any], domain: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{kind}.{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def embeddings(self) -> str:
        table, scales = _quantized(self.tensors["embeddings.word_embeddings.weight"], 127)
        words = self.node("Cast", self.node("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        words = self.node("Mul", words, self.node("Gather", scales[:, None], "input_ids"))
        types = self.tensors["embeddings.token_type_embeddings.weight"]
        if len(types) == 1:  # RoBERTa does not tell the two texts of a pair apart.
            types = types.repeat(2, axis=0)
        first = 0 if self.config["model_type"] == "bert" else self.config["pad_token_id"] + 1
        positions = self.tensors["embeddings.position_embeddings.weight"][first:]
        places = self.node(
            "Add",
            self.node("Gather", positions, "position_ids"),
            self.node("Gather", types, "token_type_ids"),
        )
        return self.normalised("embeddings.LayerNorm", words, places)

    def layer(self, name: str, hidden: str, *, first_only: bool) -> str:
        kept = self.node("Gather", hidden, np.array([0]), axis=1) if first_only else hidden
        parts = zip(("query", "key", "value"), (kept, hidden, hidden), strict=True)
        attended = self.node(
            "MultiHeadAttention",
            *(self.linear(f"{name}.attention.self.{part}", source) for part, source in parts),
            domain=FUSED,
            num_heads=self.config["num_attention_heads"],
        )
        attended = self.linear(f"{name}.attention.output.dense", attended)
        hidden = self.normalised(f"{name}.attention.output.LayerNorm", attended, kept)
        inner = self.node("Gelu", self.linear(f"{name}.intermediate.dense", hidden), domain=FUSED)
        return self.normalised(f"{name}.output.LayerNorm", self.linear(f"{name}.output.dense", inner), hidden)

    def exact(self, name: str, source: str) -> str:
        product = self.node("MatMul", source, self.tensors[f"{name}.weight"].T)
        return self.node("Add", product, self.tensors[f"{name}.bias"])

    def finish(self, source: str, output: str) -> bytes:
        self._nodes.append(helper.make_node("Identity", [source], [output]))
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids", "position_ids")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, None, None])]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self.constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString())

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant.{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def linear(self, name: str, source: str) -> str:
        weights, scales = _quantized(self.tensors[f"{name}.weight"], 63)
        bias = self.tensors[f"{name}.bias"]
        return self.node("DynamicQuantizeMatMul", source, weights.T, scales, "", bias, domain=FUSED)

    def normalised(self, name: str, source: str, skipped: str) -> str:
        scale, shift = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        # ONNX Runtime's fused operator for these two steps takes four times as long.
        both = self.node("Sum", source, skipped)
        return self.node("LayerNormalization", both, scale, shift, epsilon=self.config["layer_norm_eps"])
