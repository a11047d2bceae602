"""The bare embedder: the default model's file on ONNX Runtime, with nothing of Muninn around it."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
THREADS = min(8, os.cpu_count())


class BareEmbedder:
    def __init__(self):
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(256)
        self._encode = tokenizer.compile().encode
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options
        )

    def one(self, text):
        ids = np.array([self._encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, feed)[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)

    def many(self, texts):
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(self.one, texts))
