"""How text is put to an ONNX model: what its sentence-transformers files ask for, and what the user set."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from muninn.model.errors import InvalidInput
from muninn.model.settings import EmbeddingSettings, Pooling

DESCRIPTIONS = (
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "1_Pooling/config.json",
)
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",
    "cls": "cls",
    "cls_token": "cls",
    "max": "max",
    "max_tokens": "max",
    "lasttoken": "last",
}


@dataclass(frozen=True, slots=True)
class Usage:
    """The defaults are the default model's."""

    pooling: Pooling | None = "mean"
    """None takes the vector that the graph itself pools."""
    max_length: int = 256
    query_prefix: str = ""
    passage_prefix: str = ""


def overrides(settings: EmbeddingSettings) -> dict[str, Any]:
    given = {key: getattr(settings, key) for key in Usage.__slots__}
    return {key: value for key, value in given.items() if value is not None}


def default_usage(settings: EmbeddingSettings) -> Usage:
    """The default model's export has no sentence-transformers files to say this."""
    return Usage(**overrides(settings))


def read_usage(folder: Path, settings: EmbeddingSettings) -> Usage:
    prompts = _read(folder / "config_sentence_transformers.json", dict).get("prompts") or {}
    usage = Usage(
        pooling=settings.pooling or _pooling(folder),
        max_length=_max_length(folder),
        query_prefix=prompts.get("query") or "",
        passage_prefix=prompts.get("document") or prompts.get("passage") or "",
    )
    return replace(usage, **overrides(settings))


def _pooling(folder: Path) -> Pooling | None:
    if any(str(module.get("type")).endswith("Dense") for module in _read(folder / "modules.json", list)):
        return None
    described = _read(folder / "1_Pooling" / "config.json", dict)
    flag = "pooling_mode_"
    modes = [key.removeprefix(flag) for key, on in described.items() if key.startswith(flag) and on]
    mode = str(described.get("pooling_mode") or "+".join(modes) or "mean")
    return _POOLINGS.get(mode)


def _max_length(folder: Path) -> int:
    if trained := _read(folder / "sentence_bert_config.json", dict).get("max_seq_length"):
        return int(trained)
    stated = _read(folder / "tokenizer_config.json", dict).get("model_max_length")
    positions = _read(folder / "config.json", dict).get("max_position_embeddings")
    # Exports with no limit write 1e30, and attention's memory grows with the square of the length.
    return int(min(512, stated or 512, positions or 512))


def _read(path: Path, kind: type) -> Any:
    try:
        value = json.loads(path.read_bytes()) if path.exists() else kind()
    except (OSError, ValueError) as error:
        raise InvalidInput(f"embedding.model: cannot read {path}: {error}.") from None
    if not isinstance(value, kind):
        raise InvalidInput(f"embedding.model: {path} is not in the format of sentence-transformers.")
    return value
