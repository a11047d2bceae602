"""Checkpoints turned into graphs, against a transformer written the slow and obvious way."""

import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from muninn.inference import conversion
from muninn.inference.embedder import open_embedder
from muninn.inference.onnx import open_session
from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.settings import EmbeddingSettings

WIDTH, HEADS, LAYERS = 16, 2, 2
HEAD = {
    "bert": ("bert.pooler.dense", "classifier"),
    "xlm-roberta": ("classifier.dense", "classifier.out_proj"),
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache" / "hub"))
    return tmp_path / "cache" / "muninn"


def checkpoint(folder, family="bert", *, head=True, seed=0):
    rng, tensors = np.random.default_rng(seed), {}
    base = f"{family.rpartition('-')[2]}." if head else ""

    def add(name, *shape, mean=0):
        tensors[f"{name}.weight"] = rng.normal(mean, 0.3, shape).astype(np.float32)
        tensors[f"{name}.bias"] = rng.normal(0, 0.3, shape[0]).astype(np.float32)

    for name, size in {"word": 6, "position": 20, "token_type": 1 + (family == "bert")}.items():
        add(f"{base}embeddings.{name}_embeddings", size, WIDTH)
    add(f"{base}embeddings.LayerNorm", WIDTH, mean=1)
    for layer in (f"{base}encoder.layer.{number}" for number in range(LAYERS)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            add(f"{layer}.attention.{name}", WIDTH, WIDTH)
        add(f"{layer}.intermediate.dense", 2 * WIDTH, WIDTH)
        add(f"{layer}.output.dense", WIDTH, 2 * WIDTH)
        add(f"{layer}.attention.output.LayerNorm", WIDTH, mean=1)
        add(f"{layer}.output.LayerNorm", WIDTH, mean=1)
    if head:
        add(HEAD[family][0], WIDTH, WIDTH)
        add(HEAD[family][1], 1, WIDTH)
    folder.mkdir(exist_ok=True)
    save_file(tensors, folder / "model.safetensors")
    config = {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "layer_norm_eps": 1e-5}
    config |= {"model_type": family, "hidden_act": "gelu", "pad_token_id": 1}
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = Tokenizer(models.WordPiece({word: n for n, word in enumerate("?abcde")}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(folder / "tokenizer.json")
    return tensors


def linear(tensors, name, x):
    return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]


def encoded(tensors, base, ids, types, positions):
    def norm(name, x):
        standard = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return standard * tensors[f"{name}.LayerNorm.weight"] + tensors[f"{name}.LayerNorm.bias"]

    tables = {"word": ids, "token_type": types, "position": positions}
    x = norm(
        f"{base}embeddings",
        sum(tensors[f"{base}embeddings.{n}_embeddings.weight"][i] for n, i in tables.items()),
    )
    for layer in (f"{base}encoder.layer.{number}" for number in range(LAYERS)):
        parts = (linear(tensors, f"{layer}.attention.self.{part}", x) for part in ("query", "key", "value"))
        heads = []
        for query, key, value in zip(*(np.hsplit(part, HEADS) for part in parts), strict=True):
            odds = np.exp(query @ key.T / math.sqrt(WIDTH / HEADS))
            heads.append(odds / odds.sum(1, keepdims=True) @ value)
        x = norm(
            f"{layer}.attention.output",
            x + linear(tensors, f"{layer}.attention.output.dense", np.hstack(heads)),
        )
        inner = linear(tensors, f"{layer}.intermediate.dense", x)
        inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = norm(f"{layer}.output", x + linear(tensors, f"{layer}.output.dense", inner))
    return x


@pytest.mark.parametrize("family", HEAD)
def test_a_cross_encoder_scores_as_its_checkpoint_does(tmp_path, family):
    tensors, rng = checkpoint(tmp_path / "model", family), np.random.default_rng(1)
    session, errors = open_session(conversion.converted(tmp_path / "model", scores=True)), []
    for length in range(1, 18):
        ids, types, positions = rng.integers(6, size=length), rng.integers(2, size=length), np.arange(length)
        own = ("bert.", ids, types, positions) if family == "bert" else ("roberta.", ids, 0, positions + 2)
        first = encoded(tensors, *own)[0]
        expected = linear(tensors, HEAD[family][1], np.tanh(linear(tensors, HEAD[family][0], first)))
        feed = {"input_ids": ids[None], "token_type_ids": types[None], "position_ids": positions[None]}
        errors.append(session.run(None, feed)[0].item() - expected.item())
    assert np.abs(errors).mean() < 0.03


def test_a_folder_with_only_a_checkpoint_embeds_and_follows_its_file(tmp_path):
    identities = set()
    for seed in range(2):
        tensors = checkpoint(tmp_path / "model", head=False, seed=seed)
        embedder = open_embedder(EmbeddingSettings(model=str(tmp_path / "model")))
        expected = encoded(tensors, "", [1, 3, 2], 0, [0, 1, 2]).mean(axis=0)
        assert embedder.embed_query("a c b") @ expected / np.linalg.norm(expected) > 0.999
        identities.add(embedder.identity)
    assert len(identities) == 2


def test_a_graph_is_built_once_and_then_needs_no_extra(tmp_path, monkeypatch, cache):
    checkpoint(tmp_path / "model")
    builds, build = [], conversion._build
    monkeypatch.setattr(conversion, "_build", lambda *given: builds.append(1) or build(*given))
    with ThreadPoolExecutor(4) as pool:
        (graph,) = set(pool.map(conversion.converted, [tmp_path / "model"] * 4))
    assert (len(builds), [*cache.glob("*.onnx"), *cache.glob("*.draft")]) == (1, [graph])
    monkeypatch.setattr(conversion, "find_spec", lambda name: None)
    assert conversion.converted(tmp_path / "model") == graph
    with pytest.raises(Unavailable, match=r"muninn-memory\[models\]"):
        conversion.converted(tmp_path / "model", scores=True)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.safetensors", "cut", "Cannot read the model"),
        ("config.json", "[", "Cannot read the model"),
        ("config.json", '{"model_type": "gpt2"}', "it is gpt2"),
        ("unrelated", "", "is not a cross-encoder"),
    ],
)
def test_a_checkpoint_that_cannot_serve_is_refused_with_the_cause(tmp_path, cache, file, content, message):
    checkpoint(tmp_path / "model", head=False)
    (tmp_path / "model" / file).write_text(content)
    with pytest.raises(InvalidInput, match=message):
        conversion.converted(tmp_path / "model", scores=True)
    assert not [*cache.glob("*.onnx")]
