"""Which ONNX model the settings name: its files, how text is put to it, and the identity of its vectors."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from muninn.inference.conversion import CONFIG, WEIGHTS, converted, require_converter
from muninn.inference.hub import fetch
from muninn.model.errors import InvalidInput
from muninn.model.rows import space_name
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
class InputFormat:
    """How text is put to a model, and how its output is read. The defaults are those of the default model."""

    pooling: Pooling | None = "mean"
    """With None, the model's own pooled output is used."""
    max_length: int = 256
    query_prefix: str = ""
    passage_prefix: str = ""


def overrides(settings: EmbeddingSettings) -> dict[str, Any]:
    given = {key: getattr(settings, key) for key in InputFormat.__slots__}
    return {key: value for key, value in given.items() if value is not None}


def default_format(settings: EmbeddingSettings) -> InputFormat:
    """The default model's export has no sentence-transformers files to say this."""
    return InputFormat(**overrides(settings))


def read_format(folder: Path, settings: EmbeddingSettings) -> InputFormat:
    prompts = _read(folder / "config_sentence_transformers.json", dict).get("prompts") or {}
    input_format = InputFormat(
        pooling=settings.pooling or _pooling(folder),
        max_length=_max_length(folder),
        query_prefix=prompts.get("query") or "",
        passage_prefix=prompts.get("document") or prompts.get("passage") or "",
    )
    return replace(input_format, **overrides(settings))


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


DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_FILE = "onnx/model_quantized.onnx"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DEFAULT_DIMENSION = 384
FUSED_DEFAULT = Path(__file__).with_name("default.onnx")
WEIGHTS_FILE = "published.onnx"
"""The name by which the fused model refers to the published file, which holds its weights."""
_DEFAULT_DIGEST = "sha256-80f4ac48976a8863ccb0256d"
_COSINE_SCALES = dict.fromkeys(
    ["paraphrase-multilingual-MiniLM-L12-v2", "sha256-419d3f32650ffcf49c3fbad8"], 0.8
)
"""The scales that `cosine_scale` gives, by a model's name and by the digest of a local copy of it."""
_RERANKER_REVISIONS = {
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
}
"""The rerankers are pinned, since the weights of the signals were fitted with these revisions."""

_USUAL_FILES = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"


@dataclass(frozen=True, slots=True)
class ModelFiles:
    onnx_file: Path
    tokenizer: Path
    input_format: InputFormat
    digest: str = ""
    """The digest of a local model's files, so that a model replaced on disk is not mistaken for the loaded one."""
    fused: Path | None = None
    """A faster model, which runs on the weights in `onnx_file`."""
    commit: str | None = None
    """The commit of a hub model other than the default."""


def is_default(settings: EmbeddingSettings) -> bool:
    return (
        settings.model in (None, DEFAULT_MODEL)
        and settings.file in (None, DEFAULT_FILE)
        and settings.revision in (None, DEFAULT_REVISION)
    )


def identity(settings: EmbeddingSettings) -> str:
    """Names a hub model by its address, and a local one by its bytes. Nothing is downloaded."""
    if is_default(settings):
        return _name(DEFAULT_MODEL, default_format(settings))
    if path := _local_path(settings):
        files = _local_files(path, settings)
        return _name(DEFAULT_MODEL if files.digest == _DEFAULT_DIGEST else files.digest, files.input_format)
    repo, revision, file = _address(settings)
    return space_name(f"onnx:{repo}", revision=revision, file=file, **overrides(settings))


@lru_cache(maxsize=32)
def cosine_scale(identity: str) -> float:
    """What brings a known model's cosines to the level of the default's, for which the weak mark is calibrated."""
    return _COSINE_SCALES.get(identity.partition(" ")[0].rpartition("/")[2].removeprefix("onnx:"), 1.0)


def find_model(settings: EmbeddingSettings) -> ModelFiles:
    """Find the model that `settings` name, downloading it if need be."""
    if is_default(settings):
        folder = fetch(DEFAULT_MODEL, DEFAULT_REVISION, [DEFAULT_FILE, _TOKENIZER])
        return ModelFiles(
            folder / DEFAULT_FILE, folder / _TOKENIZER, default_format(settings), fused=FUSED_DEFAULT
        )
    if path := _local_path(settings):
        return _local_files(path, settings)
    repo, revision, file = _address(settings)
    onnx_files = [file] if file else _USUAL_FILES
    # A large model keeps its weights beside it, under its own name and a suffix.
    patterns = [*DESCRIPTIONS, *(f"{onnx_file}*" for onnx_file in onnx_files)]
    folder = fetch(repo, revision, [file, _TOKENIZER] if file else [_TOKENIZER], patterns)
    onnx_file = _first_file(folder, onnx_files) or converted(_checkpoint(repo, folder))
    return ModelFiles(onnx_file, folder / _TOKENIZER, read_format(folder, settings), commit=folder.name)


def find_cross_encoder(setting: str, name: str) -> tuple[Path, Path]:
    """The ONNX file and the folder of the reranker that a setting names, which is a folder or a model on the hub."""
    folder = Path(name).expanduser()
    if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        if (folder / WEIGHTS).is_file():
            return converted(folder, scores=True), folder
        if onnx_file := _first_file(folder, _USUAL_FILES):
            return onnx_file, folder
        raise InvalidInput(f"{setting}: {folder} has neither {WEIGHTS} nor model.onnx.")
    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise InvalidInput(
            f"{setting}: {name!r} is neither a folder that exists nor an owner/name on the hub."
        )
    revision = _RERANKER_REVISIONS.get(name, "main")
    folder = _checkpoint(name, fetch(name, revision, [_TOKENIZER], [CONFIG], setting=setting), setting)
    return converted(folder, scores=True), folder


def _checkpoint(repo: str, folder: Path, setting: str = "embedding.model") -> Path:
    """Download the weights into `folder`, which is a commit of a hub model, unless they are there.

    Returns the folder.
    """
    if (folder / WEIGHTS).is_file():
        return folder
    require_converter(repo)
    return fetch(repo, folder.name, [WEIGHTS], setting=setting)


def _name(model: str, input_format: InputFormat) -> str:
    return space_name(
        f"onnx:{model}",
        pooling=input_format.pooling,
        max_length=input_format.max_length,
        query_prefix=input_format.query_prefix or None,
        passage_prefix=input_format.passage_prefix or None,
    )


def _address(settings: EmbeddingSettings) -> tuple[str, str, str | None]:
    if settings.model in (None, DEFAULT_MODEL):
        return DEFAULT_MODEL, settings.revision or DEFAULT_REVISION, settings.file or DEFAULT_FILE
    if str(settings.model).count("/") != 1:
        raise InvalidInput(
            f"embedding.model: {settings.model!r} is neither a path that exists nor an owner/name on "
            "the hub. For a model of a service, set embedding.provider to 'openai'."
        )
    return str(settings.model), settings.revision or "main", settings.file


def _local_path(settings: EmbeddingSettings) -> Path | None:
    if settings.model is None or settings.model == DEFAULT_MODEL:
        return None
    path = Path(settings.model)
    if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return path.absolute()
    if path.is_absolute() or settings.model.startswith(".") or path.suffix == ".onnx":
        raise InvalidInput(f"embedding.model: there is no file or folder {path}.")
    return None


def _local_files(path: Path, settings: EmbeddingSettings) -> ModelFiles:
    if settings.revision or (settings.file and path.is_file()):
        key = "revision" if settings.revision else "file"
        raise InvalidInput(f"embedding.{key} has no meaning for the local model {path}. Remove it.")
    onnx_file = path if path.is_file() else _onnx_in(path, settings.file)
    tokenizer = _first_file(onnx_file.parent, [_TOKENIZER, f"../{_TOKENIZER}"])
    if tokenizer is None:
        raise InvalidInput(f"embedding.model: there is no {_TOKENIZER} beside {onnx_file} or one folder up.")
    weights = [
        file for end in ("_data", ".data") if (file := onnx_file.with_name(onnx_file.name + end)).is_file()
    ]
    try:
        digest = _digest(tuple((file, _version(file)) for file in (onnx_file, *weights, tokenizer)))
    except OSError as error:
        raise InvalidInput(f"embedding.model: cannot read {error.filename}: {error.strerror}.") from None
    if digest == _DEFAULT_DIGEST:
        return ModelFiles(onnx_file, tokenizer, default_format(settings), digest, FUSED_DEFAULT)
    described = _first_file(onnx_file.parent, ["modules.json", "../modules.json"]) or tokenizer
    input_format = read_format(described.parent, settings)
    return ModelFiles(
        converted(onnx_file.parent) if onnx_file.name == WEIGHTS else onnx_file,
        tokenizer,
        input_format,
        digest,
    )


def _onnx_in(folder: Path, file: str | None) -> Path:
    if onnx_file := _first_file(folder, [file] if file else _USUAL_FILES):
        return onnx_file
    onnx_files = sorted([*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")])
    if len(onnx_files) == 1 and not file:
        return onnx_files[0]
    if not (onnx_files or file) and (folder / WEIGHTS).is_file():
        return folder / WEIGHTS
    names = ", ".join(onnx_file.relative_to(folder).as_posix() for onnx_file in onnx_files)
    fix = f" Set embedding.file to one of: {names}." if onnx_files else ""
    raise InvalidInput(f"embedding.model: {folder} has no {file or 'model.onnx'}.{fix}")


def _first_file(folder: Path, names: Sequence[str]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _version(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=32)
def _digest(files: tuple[tuple[Path, tuple[int, ...]], ...]) -> str:
    whole = hashlib.sha256()
    for path, _ in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256-{whole.hexdigest()[:24]}"
