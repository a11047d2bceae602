"""Two small models of the hub, rewritten as GGUF files so that llama.cpp can serve them."""

import json
import os
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - It teaches NumPy the bfloat16 of the chat model's weights.
import numpy as np
from huggingface_hub import constants, hf_hub_download
from safetensors.numpy import load_file

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def gguf_file(repo):
    """The converted model, which is kept beside the hub's cache."""
    path = Path(constants.HF_HOME, "muninn-tests", f"{repo.partition('/')[2]}.gguf")
    if not path.exists():
        (folder,) = {Path(hf_hub_download(repo, name)).parent for name in _FILES}
        path.parent.mkdir(parents=True, exist_ok=True)
        _convert(folder, unfinished := path.with_suffix(f".{os.getpid()}"))
        unfinished.replace(path)
    return path


def _convert(folder, path):
    config = json.loads((folder / "config.json").read_text())
    vocabulary = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    kind, layers = config["model_type"], config["num_hidden_layers"]
    writer = gguf.GGUFWriter(path, kind)
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])

    tokens = sorted(vocabulary["model"]["vocab"], key=vocabulary["model"]["vocab"].get)
    special = {each["content"] for each in vocabulary["added_tokens"]}
    weights = {
        name: each.astype(np.float32) for name, each in load_file(folder / "model.safetensors").items()
    }
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens]
    )
    if kind == "llama":
        _describe_llama(writer, config, tokens, weights)
    else:
        _describe_bert(writer, config, tokens, special)
    gguf.SpecialVocab(folder, load_merges=kind == "llama").add_to_gguf(writer, quiet=True)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[kind.upper()], layers)
    for name, values in weights.items():
        if name.startswith("pooler.") or name.endswith("position_ids"):
            continue
        known = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if kind == "llama" and values.ndim == 2:
            eight_bits = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(known, gguf.quantize(values, eight_bits), raw_dtype=eight_bits)
        else:
            writer.add_tensor(known, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_llama(writer, config, tokens, weights):
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    # Transformers rotates each row of a head with the one half a head further on, and llama.cpp with the next.
    paired = np.arange(head_size).reshape(2, -1).T.ravel()
    for name, values in weights.items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights[name] = values.reshape(-1, head_size, values.shape[1])[:, paired].reshape(values.shape)


def _describe_bert(writer, config, tokens, special):
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_tokenizer_model("bert")
    # WordPiece marks the pieces that continue a word, and llama.cpp those that start one.
    writer.add_token_list(
        [
            each if each in special else each[2:] if each.startswith("##") else f"\u2581{each}"
            for each in tokens
        ]
    )
