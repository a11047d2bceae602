"""Writes `default.onnx`: the default model's graph with its attention fused, which is quicker on short texts.

`make graph` runs it. The file holds no weight. It points at those in the published model, by their offsets.
"""

from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, numpy_helper

from muninn.inference.bert import FUSED, OnnxBuilder
from muninn.inference.onnx_files import FUSED_DEFAULT, WEIGHTS_FILE, find_model
from muninn.model.settings import EmbeddingSettings

_CONFIG = {"num_hidden_layers": 6, "num_attention_heads": 12, "layer_norm_eps": 1e-12}


class _ReferringBuilder(OnnxBuilder):
    def __init__(self, published: bytes) -> None:
        super().__init__(_CONFIG, {})
        graph = onnx.load_from_string(published).graph
        self._published = published
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._matrices = {
            node.name[1:].rpartition("/")[0].replace("/", "."): node.input[1].removesuffix("_quantized")
            for node in graph.node
            if node.op_type == "MatMulInteger"
        }

    def tensor(self, name: str) -> Any:
        stored = self._stored[name]
        if stored.dims:  # A scalar is kept in the graph.
            data = numpy_helper.to_array(stored).tobytes()
            place = {"location": WEIGHTS_FILE, "offset": self._published.index(data), "length": len(data)}
            entries = [{"key": key, "value": str(value)} for key, value in place.items()]
            stored = TensorProto(
                name=name,
                dims=stored.dims,
                data_type=stored.data_type,
                data_location=TensorProto.EXTERNAL,
                external_data=entries,
            )
        self.constants.append(stored)
        return name

    def embeddings(self) -> str:
        words = self.node(
            "Add", self._look_up("word", "input_ids"), self._look_up("token_type", "token_type_ids")
        )
        return self.normalised("embeddings.LayerNorm", words, self._look_up("position", "position_ids"))

    def linear(self, name: str, source: str) -> str:
        weights, scales = (self.tensor(f"{self._matrices[name]}_{part}") for part in ("quantized", "scale"))
        bias = self.tensor(f"{name}.bias")
        return self.node("DynamicQuantizeMatMul", source, weights, scales, "", bias, domain=FUSED)

    def _look_up(self, kind: str, ids: str) -> str:
        table, *scaling = (
            self.tensor(f"embeddings.{kind}_embeddings.weight_{part}")
            for part in ("quantized", "scale", "zero_point")
        )
        return self.node("DequantizeLinear", self.node("Gather", table, ids), *scaling)


def fused(published: Path) -> bytes:
    return _ReferringBuilder(published.read_bytes()).built(scores=False)


if __name__ == "__main__":
    FUSED_DEFAULT.write_bytes(fused(find_model(EmbeddingSettings()).onnx_file))
