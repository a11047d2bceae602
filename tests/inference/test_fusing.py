import numpy as np
import onnxruntime
import pytest

from muninn.inference.fusing import fused
from muninn.inference.onnx import open_session
from muninn.inference.onnx_files import FUSED_DEFAULT, find_model
from muninn.model.settings import EmbeddingSettings


def test_the_shipped_graph_is_the_one_that_the_script_writes():
    assert FUSED_DEFAULT.read_bytes() == fused(find_model(EmbeddingSettings()).onnx_file)


FROM_MEMORY = "add_external_initializers_from_files_in_memory"


@pytest.mark.skipif(
    not hasattr(onnxruntime.SessionOptions, FROM_MEMORY), reason="ONNX Runtime is before 1.24"
)
def test_it_gives_the_vectors_of_the_published_graph():
    """They differ now and then, as the published one's do between processors: int8 steps magnify rounding."""
    files, draw, cosines = find_model(EmbeddingSettings()), np.random.default_rng(0), []
    published, ours = open_session(files.onnx_file), open_session(files.onnx_file, files.fused)
    for length in (1, 2, 5, 9, 13, 17, 21, 60, 254):
        ids = np.array([[101, *draw.integers(2000, 8000, length), 102]])
        feed = {"input_ids": ids, "token_type_ids": ids * 0}
        one = published.run(None, feed | {"attention_mask": ids * 0 + 1})[0][0].sum(axis=0)
        other = ours.run(None, feed | {"position_ids": np.arange(length + 2)[None]})[0][0].sum(axis=0)
        cosines.append(one @ other / np.linalg.norm(one) / np.linalg.norm(other))
    assert min(cosines) > 0.98
    assert np.median(cosines) > 0.998


def test_an_older_runtime_runs_the_published_graph(monkeypatch):
    monkeypatch.delattr(onnxruntime.SessionOptions, FROM_MEMORY, raising=False)
    files = find_model(EmbeddingSettings())
    assert "attention_mask" in [
        given.name for given in open_session(files.onnx_file, files.fused).get_inputs()
    ]
