"""ONNX files for the models that come as safetensors only. Each is built once, and kept in the cache."""

import hashlib
import json
import os
from importlib.util import find_spec
from pathlib import Path

from muninn.inference.hub import cache_folder
from muninn.model.errors import InvalidInput, Unavailable, missing_extra

CONFIG = "config.json"
WEIGHTS = "model.safetensors"

_VERSION = 1
"""Raise this with any change to the ONNX files that `bert.py` builds, so that cached ones are built again."""
_FAMILIES = ("bert", "roberta", "xlm-roberta")


def require_converter(name: str) -> None:
    """Raise unless the converter is installed.

    Call it before a download, so that nobody waits for a model that they cannot run.
    """
    if not (find_spec("onnx") and find_spec("safetensors")):
        raise missing_extra(f"Preparing the model {name}", "models")


def converted(folder: Path, *, scores: bool = False) -> Path:
    """The ONNX file of the checkpoint in `folder`. With `scores`, the checkpoint is a cross-encoder."""
    from filelock import FileLock

    weights = (folder / WEIGHTS).resolve()
    status = weights.stat()
    # The hub's cache names a file by its content, and so can be copied to another machine with its ONNX files.
    source = weights.name if weights.parent.name == "blobs" else (str(weights), status.st_mtime_ns)
    name = hashlib.sha256(repr((_VERSION, source, status.st_size, scores)).encode()).hexdigest()[:24]
    onnx_file = cache_folder().parent / "muninn" / f"{name}.onnx"
    if onnx_file.is_file():
        return onnx_file
    require_converter(str(folder))
    try:
        onnx_file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(onnx_file.with_suffix(".lock")):
            if not onnx_file.is_file():
                _write(onnx_file, _build(folder, scores))
    except OSError as error:
        raise Unavailable(
            f"Cannot keep the converted model in {onnx_file.parent}: {error.strerror}. "
            "Set HF_HOME to a folder that can be written."
        ) from None
    return onnx_file


def _write(onnx_file: Path, data: bytes) -> None:
    draft = onnx_file.with_suffix(".draft")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(onnx_file)


def _build(folder: Path, scores: bool) -> bytes:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    from muninn.inference.bert import onnx_of

    try:
        config = dict(json.loads((folder / CONFIG).read_bytes()))
        shape = config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type")
        if shape[0] not in _FAMILIES or shape[1] != "gelu" or shape[2] not in (None, "absolute"):
            raise InvalidInput(
                f"The model in {folder} has no ONNX file, and is not a plain {', '.join(_FAMILIES)} model "
                f"(it is {shape[0]}), so it cannot be converted. Use an ONNX export of it."
            )
        return onnx_of(config, load_file(folder / WEIGHTS), scores=scores)
    except KeyError as error:
        kind = "a cross-encoder" if scores else "an embedding model"
        raise InvalidInput(f"The model in {folder} is not {kind}: it has no {error}.") from None
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        raise InvalidInput(
            f"Cannot read the model in {folder}: {error}. If it was downloaded, delete its folder to get it again."
        ) from None
