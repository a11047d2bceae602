"""Embedding in this process, on ONNX Runtime.

An int8 model scales its activations over the whole input, so padding or batch-mates would change a text's
vector. Each text therefore runs alone. Sessions have one thread, since pools spin when idle and hang after a
fork; a batch is spread over threads of our own.
"""

import math
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from muninn.inference.onnx_files import (
    DEFAULT_DIMENSION,
    WEIGHTS_FILE,
    ModelFiles,
    find_model,
    identity,
    is_default,
)
from muninn.model.caches import PerProcess
from muninn.model.errors import InvalidInput
from muninn.model.inputs import encodable
from muninn.model.rows import Vectors
from muninn.model.settings import EmbeddingSettings

_MOST_DEFAULT_THREADS = 8
"""Unless `embedding.threads` is set, a batch leaves the other cores of a large machine alone."""
_POOLED_OUTPUT = "sentence_embedding"
_TOKEN_OUTPUTS = ("last_hidden_state", "token_embeddings")
_INTEGERS = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}

# The vector is scaled to length 1 afterwards, so a sum serves for the mean.
_POOLERS: dict[str, Callable[[Vectors], Vectors]] = {
    "mean": lambda tokens: np.add.reduce(tokens),
    "max": lambda tokens: np.maximum.reduce(tokens),
    "cls": lambda tokens: tokens[0],
    "last": lambda tokens: tokens[-1],
}


def open_session(onnx_file: Path, fused: Path | None = None) -> Any:
    """A single-thread session without telemetry.

    If `fused` is given, it runs instead, on the weights in `onnx_file`.
    """
    # The official builds upload usage events unless this is set before they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # 1.23, the last release for Intel Macs and macOS 13, takes no weights from memory. It runs the published graph.
    if not hasattr(options, "add_external_initializers_from_files_in_memory"):
        fused = None
    if fused:
        weights = np.fromfile(onnx_file, np.uint8)
        options.add_external_initializers_from_files_in_memory([WEIGHTS_FILE], [weights], [len(weights)])
    return onnxruntime.InferenceSession(
        fused or onnx_file, options, ["CPUExecutionProvider"], enable_fallback=False
    )


class _Model:
    """A loaded ONNX model and its tokenizer."""

    def __init__(self, files: ModelFiles) -> None:
        from tokenizers import Tokenizer, Truncation

        self.input_format = input_format = files.input_format
        self._onnx_file = files.onnx_file
        try:
            tokenizer = Tokenizer.from_file(files.tokenizer)
            tokenizer.padding = None
            tokenizer.truncation = Truncation(input_format.max_length)
            self._encode = tokenizer.compile().encode
            session = open_session(files.onnx_file, files.fused)
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise InvalidInput(
                f"Cannot load the model {files.onnx_file} or its tokenizer: {error}. "
                "If it was downloaded, delete its folder to get it again."
            ) from error
        self._run = session.run
        self._read_inputs({given.name: given.type for given in session.get_inputs()})
        self._read_outputs({output.name: len(output.shape) for output in session.get_outputs()})
        self.dimension = len(self.vector("a"))

    def _read_inputs(self, types: dict[str, str]) -> None:
        length = self.input_format.max_length
        constants = {
            "attention_mask": np.ones(length),
            "token_type_ids": np.zeros(length),
            "position_ids": np.arange(length),
        }
        if types.keys() - constants.keys() != {"input_ids"} or not set(types.values()) <= _INTEGERS.keys():
            raise InvalidInput(
                f"{self._onnx_file} is not a text embedding model: it takes {', '.join(types)}."
            )
        self._id_type = _INTEGERS[types.pop("input_ids")]
        self._constants = [(name, constants[name][None].astype(_INTEGERS[types[name]])) for name in types]

    def _read_outputs(self, ranks: dict[str, int]) -> None:
        per_token = [name for name in (*_TOKEN_OUTPUTS, *ranks) if ranks.get(name) == 3 and name != "logits"]
        pooled = [name for name in (_POOLED_OUTPUT, *ranks) if ranks.get(name) == 2 and name != "logits"]
        self._pooler: Callable[[Vectors], Vectors]
        if per_token and self.input_format.pooling:
            self._outputs, self._pooler = per_token[:1], _POOLERS[self.input_format.pooling]
        elif _POOLED_OUTPUT in ranks or (pooled and not per_token):
            self._outputs, self._pooler = pooled[:1], lambda vector: vector
        elif per_token:
            raise InvalidInput(
                f"The model's last steps are not in {self._onnx_file}. Use an export that has a {_POOLED_OUTPUT} "
                "output, or set embedding.pooling to do without them."
            )
        else:
            raise InvalidInput(
                f"{self._onnx_file} is not a text embedding model: it gives {', '.join(ranks)}."
            )

    def vector(self, text: str) -> Vectors:
        # encode_special_tokens makes a "[SEP]" in the text plain characters, not the model's own marker.
        ids = self._encode(encodable(text), encode_special_tokens=True).ids or [0]
        feed = {name: constant[:, : len(ids)] for name, constant in self._constants}
        feed["input_ids"] = np.array([ids], self._id_type)
        try:
            output = self._run(self._outputs, feed)[0]
        except Exception as error:  # As above.
            raise InvalidInput(
                f"The model {self._onnx_file} failed on a text of {len(ids)} tokens. "
                f"Is embedding.max_length more than it takes? {error}"
            ) from error
        vector = self._pooler(output[0].astype(np.float32, copy=False))
        length = math.sqrt(vector.dot(vector))
        if not 0 < length < math.inf:
            raise InvalidInput(f"The model {self._onnx_file} gave a vector that is zero or not finite.")
        return vector / length


_models = PerProcess(_Model, survives_fork=True)


class OnnxEmbedder:
    remote = False
    computes = True

    def __init__(self, settings: EmbeddingSettings, commit: str | None = None) -> None:
        self._settings = settings
        self.commit = commit
        """The commit of a hub model to run, wherever its branch has moved since.

        If it is not given, loading sets it.
        """
        self._identity: str | None = None
        self._model: _Model | None = None

    @property
    def identity(self) -> str:
        self._identity = self._identity or identity(self._settings)
        return self._identity

    @property
    def dimension(self) -> int:
        if is_default(self._settings):
            return self._checked(DEFAULT_DIMENSION)
        return self._settings.dimension or self._load().dimension

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self.dimension), np.float32)
        model = self._model or self._load()
        vectors = np.empty((len(texts), model.dimension), np.float32)

        def fill(row: int) -> None:
            vectors[row] = model.vector(model.input_format.passage_prefix + texts[row])

        spread(fill, len(texts), self._settings.threads or default_threads())
        return vectors

    def embed_query(self, text: str) -> Vectors:
        model = self._model or self._load()
        return model.vector(model.input_format.query_prefix + text)

    def _load(self) -> _Model:
        if self._model is None:
            files = find_model(self._settings)
            if self.commit not in (None, files.commit):
                files = find_model(self._settings.model_copy(update={"revision": self.commit}))
            model, self.commit = _models(files), files.commit
            self._checked(model.dimension)
            self._model = model
        return self._model

    def _checked(self, dimension: int) -> int:
        if self._settings.dimension not in (None, dimension):
            raise InvalidInput(
                f"embedding.dimension is {self._settings.dimension}, but the model's vectors have "
                f"{dimension} numbers. Remove it, or give your own vectors with provider 'none'."
            )
        return dimension


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_DEFAULT_THREADS)


def spread(task: Callable[[int], None], count: int, threads: int) -> None:
    """Run `task` on each of `range(count)`, on this thread and on others that last for the call.

    An executor would not survive a fork, and refuses work once the main thread has ended.
    """
    numbers = iter(range(count))
    failures: list[BaseException] = []

    def work() -> None:
        try:
            for number in numbers:
                if failures:
                    break
                task(number)
        except BaseException as error:  # noqa: BLE001 (raised below, once the others have stopped)
            failures.append(error)

    others = []
    with suppress(RuntimeError):  # No more threads can be started; those that we have do the work.
        for _ in range(min(threads, count) - 1):
            thread = threading.Thread(target=work, name="muninn-embed", daemon=True)
            thread.start()
            others.append(thread)
    work()
    for thread in others:
        thread.join()
    if failures:
        raise failures[0]
