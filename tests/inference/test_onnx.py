import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

from muninn import Memory
from muninn.inference import hub, onnx
from muninn.inference.embedder import open_embedder
from muninn.inference.onnx_files import DEFAULT_FILE, DEFAULT_MODEL, find_model
from muninn.model.errors import InvalidInput
from muninn.model.settings import EmbeddingSettings

WORDS = ["?", "a", "b", "c", "q", "p"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 4)).astype(np.float32)


def embedder(model=None, **more):
    return open_embedder(EmbeddingSettings(model=model and str(model), **more))


def tiny_model(folder, files=(), *, table=TABLE, pooled=False, takes="input_ids"):
    """A model whose vector for a token is a row of `table`, with the JSON `files` beside it."""
    nodes = [helper.make_node("Gather", ["table", takes], ["last_hidden_state"])]
    outputs = [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["n", "t", 4])]
    if pooled:
        nodes += [
            helper.make_node("ReduceMin", ["last_hidden_state"], ["sentence_embedding"], axes=[1], keepdims=0)
        ]
        outputs += [helper.make_tensor_value_info("sentence_embedding", TensorProto.FLOAT, ["n", 4])]
    inputs = [helper.make_tensor_value_info(takes, TensorProto.INT32, ["n", "t"])]
    graph = helper.make_graph(nodes, "tiny", inputs, outputs, [numpy_helper.from_array(table, "table")])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    (folder / "onnx" / "model.onnx").write_bytes(model.SerializeToString())
    tokenizer = Tokenizer(models.WordPiece({word: n for n, word in enumerate(WORDS)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(folder / "tokenizer.json")
    for name, content in dict(files).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


def assert_points_along(vector, expected):
    np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=1e-6)


def run(script, **environment):
    start = (
        "from muninn.inference.embedder import *\nimport sys\nembedder = open_embedder(EmbeddingSettings())\n"
    )
    return subprocess.run(
        [sys.executable, "-c", start + script], env=os.environ | environment, capture_output=True, text=True
    )


def test_the_default_model_finds_meaning():
    default = embedder()
    vectors = default.embed(["My cat is called Mochi.", "The invoice is overdue.", "I moved to Lisbon."])
    assert (vectors.shape, vectors.dtype) == ((3, default.dimension), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    questions = ["What is my pet's name?", "unpaid bills", "Where do I live?"]
    assert [(vectors @ default.embed_query(question)).argmax() for question in questions] == [0, 1, 2]
    assert default.embed([]).shape == (0, 384)


def test_the_default_identity_is_part_of_the_stored_format():
    assert embedder().identity == 'onnx:Xenova/all-MiniLM-L6-v2 pooling="mean" max_length=256'
    assert (
        embedder(DEFAULT_MODEL, file=DEFAULT_FILE, pooling="mean", threads=3).identity == embedder().identity
    )


def test_a_vector_depends_on_its_text_alone():
    texts = [f"note {n} " + "word " * n for n in range(12)]
    alone = np.array([embedder().embed_query(text) for text in texts])
    assert np.array_equal(embedder(threads=3).embed(texts), alone)
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(list(pool.map(embedder().embed_query, texts)), alone)


def test_markers_and_odd_characters_are_just_text():
    query = embedder().embed_query
    assert np.array_equal(query("a [SEP] b [MASK]"), query("a [ sep ] b [ mask ]"))
    assert not np.array_equal(query("a\0 cat"), query("a"))
    assert np.isfinite(embedder().embed(["", " ", "\0", "half \ud83d", "<|endoftext|>", "猫" * 999])).all()


def test_the_default_model_reads_256_tokens():
    first, second, third, fourth = embedder().embed(
        ["a " * n + end for n in (253, 254) for end in ("cat", "tax")]
    )
    assert not np.array_equal(first, second)
    assert np.array_equal(third, fourth)


def test_a_model_is_loaded_once_for_all_embedders(tmp_path, monkeypatch):
    loads, load = [], onnx.open_session
    monkeypatch.setattr(onnx, "open_session", lambda *graphs: loads.append(graphs) or load(*graphs))
    folder = tiny_model(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: embedder(folder).embed_query("a"), range(8)))
    assert len(loads) == 1


def test_a_cached_model_needs_no_hub_and_works_after_a_fork_and_at_exit():
    embedder().embed_query("on disk")
    done = run(
        "import atexit, os, signal\n"
        "texts = ['a', 'b', 'c']; before = embedder.embed(texts)\n"
        "if (child := os.fork()) == 0:\n"
        "    signal.alarm(30); os._exit(int((embedder.embed(texts) != before).any()))\n"
        "status = os.waitpid(child, 0)[1]\n"
        "print(status, 'huggingface_hub' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])\n"
        "atexit.register(lambda: print((embedder.embed(texts) == before).all()))",
        PYTHONWARNINGS="ignore",
    )
    assert (done.stdout, done.stderr) == ("0 False 1\nTrue\n", "")


def test_offline_says_what_to_do_and_keeps_stdout_clean(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        done = run("embedder.embed_query('a')", HF_HUB_CACHE=str(tmp_path), HF_ENDPOINT=address)
    assert done.stdout == ""
    assert "Unavailable: The model Xenova/all-MiniLM-L6-v2 is not on this machine" in done.stderr
    assert "MUNINN_EMBEDDING_MODEL" in done.stderr


def test_a_hub_model_is_downloaded_once_and_whole(tmp_path, monkeypatch):
    snapshot = tmp_path / "models--acme--tiny" / "snapshots" / "abc"
    tiny_model(snapshot)  # Another program left part of it.
    downloads = []

    def download(repo, revision, patterns, setting):
        downloads.append((repo, revision))
        return tiny_model(snapshot, {"1_Pooling/config.json": {"pooling_mode_cls_token": True}})

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "_download", download)
    identity = embedder("acme/tiny", revision="abc").identity
    assert not downloads
    for _ in range(2):
        assert_points_along(embedder("acme/tiny", revision="abc").embed_query("a b"), TABLE[1])
    assert downloads == [("acme/tiny", "abc")]
    assert embedder("acme/tiny", revision="abc").identity == identity != embedder("acme/tiny").identity


def test_machines_that_share_a_store_run_the_commit_that_it_began_with(tmp_path, monkeypatch):
    def download(repo, revision, patterns, setting):
        commit = head if revision == "main" else revision
        snapshot = hub.cache_folder() / "models--acme--tiny" / "snapshots" / commit
        return tiny_model(snapshot, table=TABLE if commit == "old" else -TABLE)

    monkeypatch.setattr(hub, "_download", download)
    for head in ("old", "new"):
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / head))
        with Memory(tmp_path / "memory.db", config={"embedding": {"model": "acme/tiny"}}) as memory:
            memory.remember("a b")
            lines = [line for line in memory.admin.export() if line["type"] == "record"]
    first, second = (line["embedding"] for line in lines)
    assert first == second


def test_a_copy_of_the_default_model_is_the_same_model(tmp_path):
    files = find_model(EmbeddingSettings())
    shutil.copy(files.onnx_file, tmp_path)
    shutil.copy(files.tokenizer, tmp_path)
    assert embedder(tmp_path).identity == embedder().identity
    assert np.array_equal(embedder(tmp_path).embed_query("a " * 300), embedder().embed_query("a " * 300))


@pytest.mark.parametrize(
    ("described", "more", "expected"),
    [
        ({}, {}, TABLE[1:4].mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, {}, TABLE[1]),
        ({"pooling_mode_max_tokens": True, "include_prompt": True}, {}, TABLE[1:4].max(0)),
        ({"pooling_mode": "lasttoken"}, {}, TABLE[3]),
        ({"pooling_mode_cls_token": True}, {"pooling": "last"}, TABLE[3]),
    ],
)
def test_pooling(tmp_path, described, more, expected):
    folder = tiny_model(tmp_path, {"1_Pooling/config.json": described})
    assert_points_along(embedder(folder, **more).embed_query("a b c"), expected)


def test_steps_after_pooling_must_be_in_the_graph(tmp_path):
    files = {"modules.json": [{"type": "sentence_transformers.models.Dense"}]}
    whole = embedder(tiny_model(tmp_path / "whole", files, pooled=True))
    assert_points_along(whole.embed_query("a b"), TABLE[1:3].min(0))
    with pytest.raises(InvalidInput, match="last steps"):
        embedder(tiny_model(tmp_path / "part", files)).embed_query("a")


def test_prefixes_and_length_come_from_the_files_unless_set(tmp_path):
    files = {
        "config_sentence_transformers.json": {"prompts": {"query": "q ", "document": "p "}},
        "sentence_bert_config.json": {"max_seq_length": 2},
    }
    described = embedder(tiny_model(tmp_path, files) / "onnx" / "model.onnx")
    assert described.dimension == 4
    assert_points_along(described.embed_query("a b"), TABLE[4] + TABLE[1])
    assert_points_along(described.embed(["a b"])[0], TABLE[5] + TABLE[1])
    assert_points_along(
        embedder(tmp_path, query_prefix="", max_length=8).embed_query("a b c"), TABLE[1:4].sum(0)
    )


def test_a_local_identity_follows_the_contents_and_not_the_place(tmp_path):
    folder = tiny_model(tmp_path / "one")
    identity = embedder(folder).identity
    assert embedder(tiny_model(tmp_path / "two"), pooling="mean").identity == identity
    changes = [{"pooling": "cls"}, {"max_length": 9}, {"query_prefix": "q "}, {"passage_prefix": "q "}]
    assert len({identity, *(embedder(folder, **change).identity for change in changes)}) == 5
    embedder(folder).embed_query("a")
    shutil.move(
        tiny_model(tmp_path / "new", table=-TABLE) / "onnx" / "model.onnx", folder / "onnx" / "model.onnx"
    )
    assert embedder(folder).identity != identity
    assert_points_along(embedder(folder).embed_query("a"), -TABLE[1])


@pytest.mark.parametrize(
    ("damage", "more", "expected"),
    [
        (shutil.rmtree, {}, "no file or folder"),
        (lambda folder: (folder / "tokenizer.json").unlink(), {}, "no tokenizer.json"),
        (lambda folder: (folder / "tokenizer.json").write_text("{"), {}, "Cannot load"),
        (lambda folder: (folder / "onnx" / "model.onnx").write_text("version lfs"), {}, "Cannot load"),
        (lambda folder: (folder / "config.json").write_text("{"), {}, "cannot read"),
        (lambda folder: tiny_model(folder, takes="pixels"), {}, "not a text embedding model"),
        (lambda folder: tiny_model(folder, table=TABLE * np.nan), {}, "not finite"),
        (lambda folder: tiny_model(folder, table=TABLE[:2]), {"threads": 2}, "failed on a text"),
        (str, {"file": "other.onnx"}, "one of: onnx/model.onnx"),
        (str, {"revision": "v2"}, "no meaning"),
        (str, {"dimension": 5}, "dimension is 5, but the model's vectors have 4"),
    ],
)
def test_a_wrong_model_is_refused_with_the_cause(tmp_path, damage, more, expected):
    folder = tiny_model(tmp_path / "model")
    damage(folder)
    with pytest.raises(InvalidInput, match=expected):
        embedder(folder, **more).embed(["a", "b"])


def test_the_name_of_a_service_model_points_to_the_provider():
    with pytest.raises(InvalidInput, match="provider to 'openai'"):
        embedder("text-embedding-3-small").embed_query("a")


def test_given_vectors():
    given = embedder(provider="none", dimension=8)
    assert (given.computes, given.remote, given.dimension) == (False, False, 8)
    others = [embedder(provider="none", dimension=9), embedder("mine", provider="none", dimension=8)]
    assert len({given.identity, *(other.identity for other in others)}) == 3
    with pytest.raises(InvalidInput, match="vector= with 8 numbers"):
        given.embed_query("a")
