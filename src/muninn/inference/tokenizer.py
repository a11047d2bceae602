"""The counter of tokens that the setting `context.tokenizer` names."""

import operator
from pathlib import Path

from muninn.inference import hub
from muninn.model.caches import PerProcess
from muninn.model.errors import InvalidInput, MuninnError
from muninn.text.tokens import Counter, estimate_tokens

_FILE = "tokenizer.json"


def counter_of(tokenizer: str | Counter | None) -> Counter:
    if tokenizer is None:
        return estimate_tokens
    return _loaded(tokenizer) if isinstance(tokenizer, str) else _checked(tokenizer)


def tokenizer_file(name: str) -> Path:
    """`name` is the file, its folder, or a model on the hub."""
    path = Path(name).expanduser()
    if path.exists() or name.startswith((".", "/", "~")) or name.endswith(".json"):
        return path / _FILE if path.is_dir() else path
    try:
        return hub.fetch(name, "main", [_FILE], ["tokenizer_config.json"]) / _FILE
    except MuninnError as error:
        raise type(error)(
            f"context.tokenizer: cannot get the {_FILE} of {name!r} from the hub. Check the name and the "
            "connection, or give the file's path."
        ) from error


def _load(name: str) -> Counter:
    from tokenizers import Tokenizer

    path = tokenizer_file(name)
    try:
        tokenizer = Tokenizer.from_file(path)
        tokenizer.padding = tokenizer.truncation = None
        encode = tokenizer.compile().encode
    except Exception as error:  # noqa: BLE001 - the library raises a bare Exception
        raise InvalidInput(f"context.tokenizer: cannot load {path}: {error}.") from None
    return lambda text: len(encode(text, add_special_tokens=False, encode_special_tokens=True).ids)


def _checked(function: Counter) -> Counter:
    def count(text: str) -> int:
        result = function(text)
        try:
            return len(result) if hasattr(result, "__len__") else operator.index(result)
        except TypeError:
            raise InvalidInput(
                f"context.tokenizer returned a {type(result).__name__}. Return the tokens, or their number."
            ) from None

    return count


_loaded = PerProcess(_load, survives_fork=True)
