"""Cross-encoders, which read a question together with a text, and say how well the text answers it."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import regex

from muninn.inference.conversion import CONFIG
from muninn.inference.onnx import default_threads, open_session, spread
from muninn.inference.onnx_files import find_cross_encoder
from muninn.model.caches import PerProcess
from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.inputs import encodable
from muninn.model.settings import Settings

_log = logging.getLogger("muninn")

_WORK_PER_SEARCH = 190
"""The work allowed for one search, counted in embeddings of its query by a model of `_LAYERS` layers."""
_LAYERS = 6
"""The depth of the default embedder. A deeper reranker gets through fewer texts."""
_OVERHEAD = 10
"""What running a model costs besides its tokens, in tokens."""
_LONGEST_QUERY = 64
"""In tokens. The query is repeated in every pair, so most of `_LONGEST_PAIR` is kept for the text."""
_LONGEST_PAIR = 256
"""In tokens. It is about one passage and its query."""
_WORD = regex.compile(r"\p{L}+")
_LEAST_KNOWN_SHARE = 0.6
"""English has about 0.9 of its letters in words that an English model knows whole; its neighbours, under 0.5."""
_SAMPLE = 10
"""The language is judged by this many of the best texts."""
_RETRY_SECONDS = 600
"""A model that could not be downloaded is not tried again for this long, since each try waits for the hub."""


class CrossEncoder:
    def __init__(self, onnx_file: Path, folder: Path) -> None:
        from tokenizers import Tokenizer, Truncation

        try:
            tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
            tokenizer.padding, tokenizer.truncation = None, Truncation(_LONGEST_PAIR)
            self._tokenizer = tokenizer.compile()
            self._layers = int(json.loads((folder / CONFIG).read_bytes())["num_hidden_layers"])
            self._session = open_session(onnx_file)
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise InvalidInput(
                f"Cannot load the reranker {onnx_file} or its files in {folder}: {error}. "
                "If it was downloaded or converted, delete it to get it again."
            ) from error
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._words: frozenset[str] | None = None

    def reads(self, query: str, texts: Sequence[str]) -> bool:
        """Whether the model knows the language of the query and the texts.

        A word of the query that the texts have counts as known, since it may be a name.
        """
        if self._words is None:
            self._words = frozenset(word.lstrip("▁Ġ").lower() for word in self._tokenizer.get_vocab())
        known = self._words
        asked, told = (_WORD.findall(text.lower()) for text in (query, " ".join(texts[:_SAMPLE])))
        names = set(told)
        return _mostly(told, known.__contains__) and _mostly(
            asked, lambda word: word in known or word in names
        )

    def read(self, query: str, texts: Sequence[str], threads: int) -> list[float]:
        """A logit for each of the first texts: as many as the work allowed for this query covers."""
        query, length = self._shortened(encodable(query))
        allowed = _WORK_PER_SEARCH * (length + _OVERHEAD) * min(_LAYERS / self._layers, 1)
        pairs = []
        for text in texts:
            pair = self._tokenizer.encode((query, encodable(text)), encode_special_tokens=True)
            if (allowed := allowed - len(pair.ids) - _OVERHEAD) < 0:
                break
            pairs.append(pair)
        logits = [0.0] * len(pairs)

        def fill(number: int) -> None:
            logits[number] = self._logit(pairs[number].ids, pairs[number].type_ids)

        spread(fill, len(pairs), threads)
        return logits

    def _shortened(self, query: str) -> tuple[str, int]:
        """A long query keeps its end, where the question tends to be."""
        length = len(self._tokenizer.encode(query, encode_special_tokens=True, truncation=None).ids)
        if length <= _LONGEST_QUERY:
            return query, length
        return query[-(len(query) * _LONGEST_QUERY // length) :], _LONGEST_QUERY

    def _logit(self, ids: list[int], types: list[int]) -> float:
        columns = {
            "input_ids": ids,
            "token_type_ids": types,
            "position_ids": range(len(ids)),
            "attention_mask": [1] * len(ids),
        }
        try:
            feed = {name: np.array([columns[name]], np.int64) for name in self._inputs}
            return float(self._session.run(None, feed)[0].item())
        except Exception as error:  # As above.
            raise InvalidInput(f"The reranker is not a cross-encoder with one score: {error}.") from error


def _mostly(words: list[str], known: Callable[[str], bool]) -> bool:
    return sum(map(len, filter(known, words))) >= _LEAST_KNOWN_SHARE * sum(map(len, words))


def _load(setting_and_name: tuple[str, str]) -> CrossEncoder:
    return CrossEncoder(*find_cross_encoder(*setting_and_name))


_models = PerProcess(_load, survives_fork=True)
_missed: dict[str, float] = {}
"""When each model for other languages was last found to be out of reach."""


def rerank(settings: Settings, query: str, texts: Sequence[str]) -> list[float] | None:
    """The logits of the first of `texts`, from the reranker that reads their language.

    Empty if none is configured for it, and None if that one is out of reach.
    """
    model = _models(("retrieval.reranker", settings.retrieval.reranker))
    if not model.reads(query, texts):
        name = settings.retrieval.multilingual_reranker
        if name == "none":
            return []
        if time.monotonic() < _missed.get(name, -np.inf) + _RETRY_SECONDS:
            return None
        try:
            model = _models(("retrieval.multilingual_reranker", name))
        except Unavailable as error:
            _log.warning("Deep recall ranks as plain recall does, in this language: %s", error)
            _missed[name] = time.monotonic()
            return None
    return model.read(query, texts, settings.embedding.threads or default_threads())
